import { isUtf8 } from 'node:buffer';
import type { FastifyRequest } from 'fastify';
import {
  fieldsOf,
  type FieldSpec,
  type OperationName,
  placeOf,
  refuseEnvelopeFields,
  type RouteSpec,
  specOf,
} from '#contracts';
import { invalid, Refused } from '#domain';
import type { Credentials } from './exchange';

/** An HTTP request in the form in which the services take it. They check the token again, and the fields. */
export interface HttpCall extends Credentials {
  readonly operation: OperationName;
  readonly shareKey: string;
  readonly requestId: string;
  readonly fields: Record<string, unknown>;
}

export function credentialsOf({ operation }: RouteSpec, request: FastifyRequest): Credentials {
  const { access } = specOf(operation);
  const inHeader = /^Bearer +(\S+)$/i.exec(request.headers.authorization ?? '')?.[1];
  const token = inHeader ?? (request.query as Record<string, unknown>).access_token;
  if (typeof token === 'string' && (inHeader || access.orReadToken)) return { token, tokenInUrl: !inHeader };
  throw new Refused({ code: 'UNAUTHENTICATED', detail: 'Send a token as "Authorization: Bearer <token>".' });
}

export function wantsStream({ method, headers }: FastifyRequest): boolean {
  return method === 'GET' && (headers.accept?.includes('text/event-stream') ?? false);
}

/** Leaves a body with events or chunks alone: its bytes go to ingest as they are. */
export function readCall(route: RouteSpec, request: FastifyRequest): HttpCall {
  const { operation } = route;
  const known = fieldsOf(specOf(operation).request);
  const query = request.query as Record<string, string | string[]>;
  const hasBody = !specOf(operation).rawPath && route.method !== 'GET';
  const fields = hasBody ? parseBody(request.body, route.inBody) : {};
  if (route.method === 'DELETE' && Object.keys(fields).length > 0) {
    throw new Refused(invalid('A DELETE takes its fields in the query, not in the body.'));
  }
  for (const name in query) {
    if (name === 'access_token') continue;
    const field = known.get(name);
    if (!field || placeOf(route, name) !== 'query')
      throw new Refused(invalid(`${name.slice(0, 100)} is not a known parameter.`));
    fields[name] = fromQuery(field, query[name]);
  }
  return {
    operation,
    ...request.exchange.credentials,
    shareKey: request.exchange.caller.shareKey,
    requestId: request.id,
    fields: Object.assign(fields, request.params),
  };
}

function parseBody(body: unknown, allowed: string | undefined): Record<string, unknown> {
  if (!Buffer.isBuffer(body) || body.length === 0) return {};
  if (!isUtf8(body)) throw new Refused(invalid('The body is not valid UTF-8.'));
  let value: unknown;
  try {
    // A number too large for a double would be passed on as null, which for a window means "for ever".
    value = JSON.parse(body.toString(), (_, item: unknown) =>
      item === Infinity || item === -Infinity ? String(item) : item,
    );
  } catch {
    throw new Refused(invalid('The body is not JSON.'));
  }
  return refuseEnvelopeFields(value, allowed);
}

/** Text that the field does not take as it is may spell a number or a boolean. If not, the service refuses it. */
function fromQuery(field: FieldSpec, text: string | string[] | undefined): unknown {
  if (typeof text !== 'string' || field.accepts(text) || field.schema.type === 'string') return text;
  if (/^\d+(\.\d+)?$/.test(text)) return Number(text);
  return text === 'true' || text === 'false' ? text === 'true' : text;
}
