import { Injectable } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import { asBuffer, Bus } from '#broker';
import { operationSubject, problemFor, specOf } from '#contracts';
import { Refused } from '#domain';
import { Authenticator } from '#runtime';
import {
  answerIn,
  decodeReply,
  gatewayEnvelope,
  internal,
  pack,
  SERVICE_TIMEOUT_MS,
  type TransferRequest,
} from '#wire';
import type { Credentials } from './http/exchange';
import type { HttpCall } from './http/http-call';
import { sendProblem } from './http/problems';

/** The gateway is one more caller over NATS. It passes the token on, and the answer back without parsing it. */
@Injectable()
export class Services {
  constructor(
    private readonly bus: Bus,
    private readonly authenticator: Authenticator,
  ) {}

  async ask(call: HttpCall): Promise<Buffer> {
    const { timeoutMs = SERVICE_TIMEOUT_MS } = specOf(call.operation);
    const options = { timeoutMs, tenant: call.shareKey };
    return answerIn(
      asBuffer((await this.bus.request(operationSubject(call.operation), envelopeOf(call), options)).data),
    );
  }

  /** `ask` for one piece of an upload or a download. */
  async transfer(call: HttpCall & { operation: `blob.${string}` }, piece: number, data?: Buffer): Promise<Buffer> {
    const { operation, token, requestId, fields, shareKey: tenant } = call;
    const { timeoutMs = SERVICE_TIMEOUT_MS } = specOf(operation);
    const message = pack({ token, requestId, piece, fields } satisfies TransferRequest, data ? [data] : []);
    return answerIn(
      asBuffer((await this.bus.request(internal.transfer(operation), message, { timeoutMs, tenant })).data),
    );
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

  /** A URL ends up in histories and proxies' logs, so only a token that can do next to nothing may travel in one. */
  async identify({ token, tokenInUrl }: Credentials) {
    const caller = await this.authenticator.identify(token);
    if (!tokenInUrl || caller.readGrant) return caller;
    throw new Refused({ code: 'UNAUTHENTICATED', detail: 'Only a read token is accepted as access_token.' });
  }
}

function envelopeOf({ operation, fields, token, requestId }: HttpCall): string {
  return gatewayEnvelope(operation, { token, request_id: requestId, ...fields });
}
