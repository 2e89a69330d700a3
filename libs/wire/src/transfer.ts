import { specOf } from '#contracts';
import type { Framing } from './arrival';
import { unpack } from './internal';
import { encodeReply, GATEWAY_REQUEST_ID } from './replies';

/** One piece of an upload or a download. It comes ahead of the bytes of `data`, if the operation takes any. */
export interface TransferRequest {
  readonly token: string;
  readonly requestId: string;
  readonly piece: number;
  readonly fields: Record<string, unknown>;
}

export const transferFraming: Framing = (message, respond, operation) => {
  const { header, payload } = unpack<TransferRequest>(message);
  const fields = () => (specOf(operation).rawPath ? { ...header.fields, data: payload } : header.fields);
  const answer = (result: unknown, shareKey: string) =>
    respond(encodeReply(GATEWAY_REQUEST_ID, result), shareKey, true);
  return [{ ...header, bytes: message.length, fields, answer }];
};
