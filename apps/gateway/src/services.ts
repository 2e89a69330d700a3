import { Injectable } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import type { Caller } from '#auth';
import { decodeReply, GATEWAY_REQUEST_ID, operationSubject, problemFor } from '#contracts';
import { Refused } from '#domain';
import { asBuffer } from '#log';
import { Platform } from '#runtime';
import type { Credentials, HttpCall } from './http/http-call';
import { ProblemAnswer, sendProblem } from './http/problems';

/** Longer than any service waits for a dependency, so that the caller hears which one failed. */
export const SERVICE_TIMEOUT_MS = 15_000;

/** The gateway is one more caller over NATS. It passes the token on, and the answer back without parsing it. */
@Injectable()
export class Services {
  constructor(private readonly platform: Platform) {}

  ask(call: HttpCall, timeoutMs = SERVICE_TIMEOUT_MS): Promise<Buffer> {
    return this.request(operationSubject(call.operation), envelopeOf(call), call.shareKey, timeoutMs);
  }

  /**
   * `ask` for a read whose answer is large, and goes straight out. A promise that has waited long would keep those
   * bytes until the next full garbage collection, and under load these came to a fifth of a page's cost.
   */
  relay(call: HttpCall, reply: FastifyReply): void {
    const finish = reply.request.exchange.prolong();
    this.platform.bus.requestMany(operationSubject(call.operation), envelopeOf(call), {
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
    const answer = decodeReply(
      asBuffer((await this.platform.bus.request(subject, payload, { timeoutMs, tenant })).data),
    );
    if (Buffer.isBuffer(answer)) return answer;
    throw new ProblemAnswer(answer);
  }

  /** A URL ends up in histories and proxies' logs, so only a token that can do next to nothing may travel in one. */
  async identify({ token, tokenInUrl }: Credentials) {
    const caller = await this.platform.authenticator.identify(token);
    if (!tokenInUrl || caller.readGrant) return caller;
    throw new Refused({ code: 'UNAUTHENTICATED', detail: 'Only a read token is accepted as access_token.' });
  }

  refuseRevoked(caller: Caller): Promise<void> {
    return this.platform.authenticator.refuseRevoked(caller);
  }
}

function envelopeOf({ operation, fields, token, requestId }: HttpCall): string {
  const data = { ...fields, token, request_id: requestId };
  return JSON.stringify({ id: GATEWAY_REQUEST_ID, pattern: operationSubject(operation), data });
}
