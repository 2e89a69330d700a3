import { Controller } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import type { HttpCall } from '../http/http-call';
import { Call, Route } from '../http/route';
import { Services } from '../services';

@ApiTags('Sessions')
@Controller()
export class SessionsController {
  constructor(private readonly services: Services) {}

  @Route('GET /v1/sessions', 'sessions.list', {
    summary: 'List sessions, newest activity first',
    answer: 'SessionList',
  })
  list(@Call() call: HttpCall) {
    return this.services.ask(call);
  }

  @Route('GET /v1/sessions/:ref', 'session.get', { summary: 'View a session', answer: 'Session' })
  view(@Call() call: HttpCall) {
    return this.services.ask(call);
  }

  @Route('PUT /v1/sessions/:ref', 'session.put', {
    summary: 'Create a session, or replace its settings',
    answer: 'Session',
  })
  put(@Call() call: HttpCall) {
    return this.services.ask(call);
  }

  @Route('DELETE /v1/sessions/:ref', 'session.erase', { summary: 'Erase a session', answer: 'Erasure', status: 202 })
  erase(@Call() call: HttpCall) {
    return this.services.ask(call);
  }

  @Route('POST /v1/sessions/:ref/reset', 'session.reset', { summary: 'Start a new generation', answer: 'Session' })
  reset(@Call() call: HttpCall) {
    return this.services.ask(call);
  }

  @Route('GET /v1/sessions/:ref/generations', 'session.generations', {
    summary: 'List generations, oldest first',
    answer: 'GenerationList',
  })
  generations(@Call() call: HttpCall) {
    return this.services.ask(call);
  }

  @Route('GET /v1/sessions/:ref/leases', 'session.leases', {
    summary: 'List leases, newest first',
    answer: 'LeaseList',
  })
  leases(@Call() call: HttpCall) {
    return this.services.ask(call);
  }

  @Route('POST /v1/sessions/:ref/lease', 'lease.acquire', { summary: 'Acquire the lease', answer: 'LeaseGrant' })
  acquireLease(@Call() call: HttpCall) {
    return this.services.ask(call);
  }

  @Route('POST /v1/sessions/:ref/lease/renew', 'lease.renew', { summary: 'Renew the lease', answer: 'LeaseGrant' })
  renewLease(@Call() call: HttpCall) {
    return this.services.ask(call);
  }

  @Route('POST /v1/sessions/:ref/lease/release', 'lease.release', { summary: 'Release the lease', status: 204 })
  releaseLease(@Call() call: HttpCall) {
    return this.services.ask(call);
  }

  @Route('GET /v1/policy', 'policy.get', { summary: 'View the effective policy', answer: 'Policy' })
  policy(@Call() call: HttpCall) {
    return this.services.ask(call);
  }
}
