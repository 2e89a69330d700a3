import { invalid, isRecord, Refused } from '#domain';
import type { HttpSpec, Method } from './operations/spec';
import { OPERATION_NAMES, type OperationName, specOf } from './operations/table';

/** An operation as HTTP offers it. */
export interface RouteSpec extends HttpSpec {
  readonly operation: OperationName;
  readonly method: Method;
  readonly path: string;
}

export const routes: readonly RouteSpec[] = OPERATION_NAMES.flatMap((operation) => {
  const { http } = specOf(operation);
  const [method, path] = (http?.route.split(' ') ?? []) as [Method, string];
  return http ? { ...http, operation, method, path } : [];
});

/** Where a field of the operation travels. */
export function placeOf(
  { method, path, inBody, bytes }: RouteSpec,
  name: string,
): 'path' | 'query' | 'header' | 'body' | 'nowhere' {
  if (path.includes(`:${name}`)) return 'path';
  if (bytes && name !== 'principal') return 'nowhere';
  if (method === 'GET' || method === 'DELETE') return 'query';
  if (name === inBody || !Object.hasOwn(OUTSIDE_THE_BODY, name)) return 'body';
  return OUTSIDE_THE_BODY[name as keyof typeof OUTSIDE_THE_BODY];
}

/** Over NATS these stand beside the body's fields. Over HTTP each has one place, and it is not the body. */
const OUTSIDE_THE_BODY = {
  token: 'header',
  request_id: 'header',
  idempotency_key: 'header',
  if_match: 'header',
  ref: 'path',
  principal: 'query',
  dry_run: 'query',
  include: 'query',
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
