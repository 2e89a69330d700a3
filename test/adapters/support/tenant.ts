import { SessionlogClient } from '@sessionlog/client';
import { eventually, newTenant, sharedStack } from '../../support';

/** A client in a tenant of its own. `connect` gives another with an empty cache, as a new process would have. */
export async function newClient() {
  const stack = sharedStack();
  const tenant = newTenant();
  const token = await stack.token({ tenant, principal: 'me', scope: 'read write admin delegate' });
  const connect = (options = {}) => new SessionlogClient({ url: stack.url, token, ...options });
  return { tenant, client: connect(), connect, env: { SESSIONLOG_URL: stack.url, SESSIONLOG_TOKEN: token } };
}

/** A `fetch` that counts the bytes of the answers to reads. */
export function metered() {
  let bytes = 0;
  return {
    async fetch(url, init) {
      const response = await fetch(url, init);
      if (init.method !== 'GET' || !response.body) return response;
      const count = new TransformStream({
        transform(chunk, controller) {
          bytes += chunk.length;
          controller.enqueue(chunk);
        },
      });
      return new Response(response.body.pipeThrough(count), response);
    },
    async during(work: () => Promise<unknown>) {
      const before = bytes;
      await work();
      return bytes - before;
    },
  };
}

export const sizeOf = (value) => JSON.stringify(value).length;

export async function collect(iterable) {
  const items = [];
  for await (const item of iterable) items.push(item);
  return items;
}

export const eventsOf = async (client, ref, query = {}) =>
  (await collect(client.pages(ref, query))).flatMap(({ events }) => events);

const availabilityOf = async (client, ref) => (await client.getSession(ref)).availability;

/** Shortens the window to nothing, which hides every event of the tenant. */
export async function hide(client, ref, graceHours = 24) {
  await client.admin.putPolicy({ retention: { message_ttl_days: 1e-8, prune_grace_hours: graceHours } });
  await eventually(async () => (await availabilityOf(client, ref)) === 'aged_out');
}

export async function keepForEver(client, ref) {
  await client.admin.putPolicy({ retention: { message_ttl_days: null } });
  await eventually(async () => (await client.getSession(ref)).retention.policy === 'never_prune');
}

/** Has the events so far destroyed by retention. Later ones are kept. */
export async function prune(client, ref) {
  await eventually(
    async () => {
      await hide(client, ref, 0);
      const hiddenAt = Date.now();
      await eventually(async () => Date.parse((await client.admin.stats()).last_sweep?.started_at) > hiddenAt);
      await keepForEver(client, ref);
      return (await availabilityOf(client, ref)) === 'aged_out';
    },
    { timeoutMs: 90_000 },
  );
}

/** Lets an idle reset archive the session's events, and no later ones. */
export async function resetByTimer(client, ref) {
  const { generation } = await client.putSession(ref, { reset: { mode: 'idle', idle_seconds: 1 } });
  await eventually(async () => (await client.getSession(ref)).generation > generation);
  await client.putSession(ref, { reset: { mode: 'none' } });
}

/** Redacts the events whose data has `text`, of which there must be some. */
export async function redactText(client, ref, text, query = {}) {
  const events = await eventsOf(client, ref, query);
  const seqs = events.filter(({ data }) => JSON.stringify(data).includes(text)).map(({ seq }) => seq);
  expect(seqs).not.toEqual([]);
  await client.redact(ref, seqs);
}

export async function redactType(client, ref, type) {
  await redactText(client, ref, '', { type });
}
