import { Injectable } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import type { Caller } from '#auth';
import { asBuffer, Bus } from '#broker';
import { operationSubject, problemFor, specOf } from '#contracts';
import { Refused } from '#domain';
import { Authenticator } from '#runtime';
import { decodeReply, gatewayEnvelope } from '#wire';
import type { Credentials } from './http/exchange';
import type { HttpCall } from './http/http-call';
import { ProblemAnswer, sendProblem } from './http/problems';

/** Longer than any service waits for a dependency, so that the caller hears which one failed. */
export const SERVICE_TIMEOUT_MS = 15_000;

/** The gateway is one more caller over NATS. It passes the token on, and the answer back without parsing it. */
@Injectable()
export class Services {
  constructor(
    private readonly bus: Bus,
    private readonly authenticator: Authenticator,
  ) {}

  ask(call: HttpCall): Promise<Buffer> {
    const { timeoutMs } = specOf(call.operation);
    return this.request(operationSubject(call.operation), envelopeOf(call), call.shareKey, timeoutMs);
  }

  /**
   * `ask` for a read whose answer is large, and goes straight out. A promise that has waited long would keep those
   * bytes until the next full garbage collection, and a page of 500 events would take 4% more CPU.
   */
  relay(call: HttpCall, reply: FastifyReply): void {
    const finish = reply.request.exchange.prolong();
    this.bus.requestMany(operationSubject(call.operation), envelopeOf(call), {
      timeoutMs: SERVICE_TIMEOUT_MS,
      tenant: call.shareKey,
      onFailure(outage) {
        finish();
        sendProblem(reply, problemFor(outage, true));
      },
      onReply({ data }) {
        finish();
        const answer = decodeReply(asBuffer(data));
        if (Buffer.isBuffer(answer)) void reply.send(answer);
        else sendProblem(reply, answer);
        return true;
      },
    });
  }

  async request(
    subject: string,
    payload: Buffer | string,
    tenant: string,
    timeoutMs = SERVICE_TIMEOUT_MS,
  ): Promise<Buffer> {
    const answer = decodeReply(asBuffer((await this.bus.request(subject, payload, { timeoutMs, tenant })).data));
    if (Buffer.isBuffer(answer)) return answer;
    throw new ProblemAnswer(answer);
  }

  /** A URL ends up in histories and proxies' logs, so only a token that can do next to nothing may travel in one. */
  async identify({ token, tokenInUrl }: Credentials) {
    const caller = await this.authenticator.identify(token);
    if (!tokenInUrl || caller.readGrant) return caller;
    throw new Refused({ code: 'UNAUTHENTICATED', detail: 'Only a read token is accepted as access_token.' });
  }

  refuseRevoked(caller: Caller): Promise<void> {
    return this.authenticator.refuseRevoked(caller);
  }
}

function envelopeOf({ operation, fields, token, requestId }: HttpCall): string {
  return gatewayEnvelope(operation, { ...fields, token, request_id: requestId });
}
