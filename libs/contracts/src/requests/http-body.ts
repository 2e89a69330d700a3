import { invalid, isRecord, Refused } from '#domain';

/** Over NATS these stand beside the body's fields. Over HTTP each has one place, and it is not the body. */
export const OUTSIDE_THE_BODY = {
  token: 'header',
  request_id: 'header',
  idempotency_key: 'header',
  ref: 'path',
  principal: 'query',
  dry_run: 'query',
} as const;

/** Returns an HTTP body's fields. `allowed` names one that this route does take in its body. */
export function refuseEnvelopeFields(body: unknown, allowed?: string): Record<string, unknown> {
  if (!isRecord(body)) throw new Refused(invalid('The body must be a JSON object.'));
  for (const name in body) {
    if (Object.hasOwn(OUTSIDE_THE_BODY, name) && name !== allowed) {
      throw new Refused(invalid(`${name} is not a field of the body.`));
    }
  }
  return body;
}
