import { digest } from '../shared/encoding';

/** Two of these and a space fit an event's `id`. */
const PLAIN = /^[!-~]{1,127}$/;
/** No `/` and no `..`, with which a client could steer a request through a proxy that decodes paths. */
const PLAIN_IN_REF = /^\w[\w.:@=-]{0,127}$/;

export function hashOf(...parts: string[]): string {
  return digest(parts);
}

/** An id of AG-UI, which may be any text, in a form that fits an event's `id`. A key is its own key. */
export function keyOf(id: string): string {
  return PLAIN.test(id) ? id : hashOf(id);
}

export function refPartOf(threadId: string): string {
  return PLAIN_IN_REF.test(threadId) ? threadId : `~${hashOf(threadId)}`;
}

/** A lease's holder, and the `id` of its run's first and last events. A client may use one `runId` twice. */
export function newHolder(runId: string): string {
  return `${crypto.randomUUID()} ${keyOf(runId)}`;
}

export function runKeyIn(holder: string): string {
  return holder.slice(holder.indexOf(' ') + 1);
}
