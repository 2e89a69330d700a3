import { once } from 'node:events';
import { request } from 'node:http';
import { brotliCompressSync, gzipSync } from 'node:zlib';
import { SessionlogClient } from '#client';
import { limits } from '#domain';
import { ok, refusal, sessionPath, Tenant, User } from '../../support/api';
import { answerOf } from '../../support/http';

const EVENTS = sessionPath('main', '/events');
let alice: User;
beforeEach(async () => void (alice = await new Tenant().user()));

describe('a method', () => {
  it.each(['PATCH', 'PUT', 'PROPFIND', 'TRACE', 'PURGE'])('%s that a path lacks gets 405 and Allow', async (method) => {
    const answer = await alice.request(method, EVENTS, { body: { large: 'x'.repeat(1_000_000) } });
    expect(await refusal(answer)).toMatchObject({ status: 405, code: 'METHOD_NOT_ALLOWED', retryable: false });
    expect(answer.headers.allow).toBe('GET, HEAD, POST, OPTIONS');
  });

  it('OPTIONS says which there are, with a body too, and without a token', async () => {
    const answer = await new User(alice.stack).request('OPTIONS', sessionPath('main'), { body: {} });
    expect(answer).toMatchObject({ status: 204, headers: { allow: 'GET, HEAD, PUT, PATCH, DELETE, OPTIONS' } });
  });

  it('CONNECT is refused', async () => {
    const [response, socket] = await once(request(alice.stack.url, { method: 'CONNECT', path: '/' }).end(), 'connect');
    socket.destroy();
    expect(response.statusCode).toBe(405);
  });

  it('HEAD gets the status and the length of a GET', async () => {
    await ok(alice.append('main', ['hello']));
    for (const path of [
      '/healthz',
      '/readyz',
      '/admin',
      '/openapi.json',
      EVENTS,
      sessionPath('main'),
      sessionPath('other'),
    ]) {
      const [head, got] = [await alice.request('HEAD', path), await alice.get(path)];
      expect([path, head.status, head.text]).toEqual([path, got.status, '']);
      expect(Number(head.headers['content-length'])).toBe(Buffer.byteLength(got.text));
    }
    expect(await alice.request('HEAD', EVENTS, { headers: { accept: 'text/event-stream' } })).toMatchObject({
      status: 200,
    });
    expect(await new User(alice.stack).request('HEAD', EVENTS)).toMatchObject({ status: 401 });
  });
});

describe('a path that is not the API', () => {
  it.each(['GET', 'POST', 'OPTIONS', 'PATCH'])('is told apart from a missing session by %s', async (method) => {
    const problem = await refusal(alice.request(method, '/v1/sessions/a/b', { body: {} }));
    expect(problem).toMatchObject({ status: 404, code: 'NOT_FOUND', reason: 'no_such_route' });
    expect(await refusal(alice.view('a/b'))).not.toHaveProperty('reason');
  });

  it('is no NOT_FOUND to the SDK', async () => {
    const log = new SessionlogClient({ url: `${alice.stack.url}/mistyped`, token: alice.token });
    await expect(log.erase('main')).rejects.toMatchObject({
      code: 'BAD_RESPONSE',
      problem: { reason: 'no_such_route' },
    });
  });
});

describe('a packed body', () => {
  const post = (body: Buffer, encoding = 'gzip') =>
    alice.request('POST', EVENTS, { body, headers: { 'content-encoding': encoding } });
  const [start, end] = ['{"events":[{"type":"t","data":"', '"}]}'];
  const ofSize = (bytes: number) => start + 'x'.repeat(bytes - start.length - end.length) + end;

  it('is unpacked from gzip, on any route', async () => {
    await ok(post(gzipSync(ofSize(40))));
    const settings = { body: gzipSync('{"labels":{"a":"b"}}'), headers: { 'content-encoding': 'GZIP' } };
    expect(await ok(alice.request('PUT', sessionPath('main'), settings))).toMatchObject({ labels: { a: 'b' } });
    expect(await alice.data('main')).toEqual(['xxxxx']);
  });

  it('has the limit of a plain one', async () => {
    await ok(post(gzipSync(ofSize(limits.requestBytes))));
    expect(await refusal(post(gzipSync(ofSize(limits.requestBytes + 1))))).toMatchObject({ status: 413 });
    const bomb = Buffer.concat(Array(200).fill(gzipSync(Buffer.alloc(10_000_000))));
    expect(await refusal(post(bomb))).toMatchObject({ status: 413 });
  });

  it('is refused if it is cut short, is not gzip, or is packed otherwise', async () => {
    expect(await refusal(post(gzipSync(ofSize(40)).subarray(0, -4)))).toMatchObject({ status: 400 });
    expect(await refusal(post(Buffer.from(ofSize(40))))).toMatchObject({ detail: 'The body is not valid gzip.' });
    const answer = await post(brotliCompressSync(ofSize(40)), 'br');
    expect(answer).toMatchObject({ status: 415, headers: { 'accept-encoding': 'gzip' } });
    expect(await alice.data('main')).toEqual([]);
  });
});

it.each([10, 100_000])('takes a body of %d bytes in chunks, without a length', async (bytes) => {
  const upload = request(alice.stack.url + EVENTS, {
    method: 'POST',
    headers: { authorization: `Bearer ${alice.token}` },
  });
  upload.write('{"events":[{"type":"t","data":');
  const [response] = await once(upload.end(`"${'x'.repeat(bytes)}"}]}`), 'response');
  expect(await ok(answerOf(response))).toMatchObject({ last_seq: 1 });
});

it('splits a label filter at its first colon', async () => {
  await ok(alice.put(sessionPath('first'), { labels: { a: 'b:c' } }));
  await ok(alice.put(sessionPath('second'), { labels: { 'a:b': 'c' } }));
  expect((await ok(alice.list({ label: 'a:b:c' }))).sessions.map(({ ref }) => ref)).toEqual(['first']);
});

it.each([
  ['k', '"k"'],
  ['a"b\\', '"a\\"b\\\\"'],
  ['k'.repeat(255), `"${'k'.repeat(255)}"`],
])('takes an idempotency key in quotes for the same key (%#)', async (plain, quoted) => {
  const first = await ok(alice.append('main', ['once'], { key: quoted }));
  expect(await ok(alice.append('main', ['once'], { key: plain }))).toEqual({ ...first, replayed: true });
  const overNats = { ref: 'main', idempotency_key: quoted, events: [{ type: 'message', data: 'once' }] };
  expect((await alice.nats('events.append', overNats)).data).toEqual({ ...first, replayed: true });
});
