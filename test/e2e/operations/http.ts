import type { Stack } from '../../support';

type Target = Pick<Stack, 'url'> & { connection: { token: string } };

/** Calls the API with the token of connection.json. */
export async function call(stack: Target, method: string, path: string, body?: unknown) {
  const response = await fetch(stack.url + path, {
    method,
    headers: {
      authorization: `Bearer ${stack.connection.token}`,
      ...(body ? { 'content-type': 'application/json' } : {}),
    },
    body: body ? JSON.stringify(body) : undefined,
  });
  const text = await response.text();
  return { status: response.status, body: text ? JSON.parse(text) : undefined };
}

export async function append(stack: Target, ref: string, values: unknown[], options = {}) {
  const events = values.map((data) => ({ type: 'message', data }));
  const { status, body } = await call(stack, 'POST', `/v1/sessions/${ref}/events`, { events, ...options });
  if (status !== 200) throw new Error(`The append was refused: ${JSON.stringify(body)}`);
  return body;
}

export async function read(stack: Target, ref: string) {
  const { status, body } = await call(stack, 'GET', `/v1/sessions/${ref}/events?generation=all&limit=500`);
  if (status !== 200) throw new Error(`The read was refused: ${JSON.stringify(body)}`);
  return body.events.map((event) => event.data);
}
