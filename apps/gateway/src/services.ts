import { Injectable } from '@nestjs/common';
import { decodeReply, GATEWAY_REQUEST_ID, operationSubject } from '#contracts';
import { Refused } from '#domain';
import { asBuffer } from '#log';
import { Platform } from '#runtime';
import type { HttpCall } from './http/http-call';
import { ProblemAnswer } from './http/problems';

/** Longer than any service waits for a dependency, so that the caller hears which one failed. */
export const SERVICE_TIMEOUT_MS = 15_000;

/** The gateway is one more caller over NATS. It passes the token on, and the answer back without parsing it. */
@Injectable()
export class Services {
  constructor(private readonly platform: Platform) {}

  async ask(call: HttpCall, timeoutMs = SERVICE_TIMEOUT_MS): Promise<Buffer> {
    if (call.tokenInUrl) await this.identify(call);
    const pattern = operationSubject(call.operation);
    const data = { ...call.fields, token: call.token, request_id: call.requestId };
    return this.request(pattern, JSON.stringify({ id: GATEWAY_REQUEST_ID, pattern, data }), timeoutMs);
  }

  async request(subject: string, payload: Buffer | string, timeoutMs = SERVICE_TIMEOUT_MS): Promise<Buffer> {
    const answer = decodeReply(asBuffer((await this.platform.bus.request(subject, payload, { timeoutMs })).data));
    if (Buffer.isBuffer(answer)) return answer;
    throw new ProblemAnswer(answer);
  }

  /** A URL ends up in histories and proxies' logs, so only a token that can do next to nothing may travel in one. */
  async identify({ token, tokenInUrl }: HttpCall) {
    const caller = await this.platform.authenticator.identify(token);
    if (!tokenInUrl || caller.readGrant) return caller;
    throw new Refused({ code: 'UNAUTHENTICATED', detail: 'Only a read token is accepted as access_token.' });
  }
}
