import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { connect } from 'node:http2';
import { Agent, request } from 'node:https';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import { limits } from '#domain';
import { eventually, freePort, sharedStack } from '../../support';
import { ok, sessionPath, Tenant } from '../../support/api';
import { hasNginx, startNginx } from '../../support/nginx';
import { Tail } from '../../support/tail';
import { blobPath, idOf, MIB, naming } from '../blobs/shorthand';

(hasNginx ? describe : describe.skip).each(['HTTP/1.1', 'HTTP/2'])('deploy/nginx.conf, over %s', (protocol) => {
  let nginx, session, agent, direct;
  beforeAll(async () => {
    // The second gateway is down.
    nginx = await startNginx([sharedStack().url, `http://127.0.0.1:${await freePort()}`]);
    // A body that nginx wanted to keep on disk would now fail.
    for (const name of ['client_body', 'proxy']) rmSync(join(nginx.folder, name), { recursive: true });
    if (protocol === 'HTTP/2') session = connect(nginx.url, { ca: nginx.ca });
    else agent = new Agent({ ca: nginx.ca, keepAlive: true });
    direct = await new Tenant().user();
  });
  afterAll(async () => {
    (session ?? agent).destroy();
    await nginx.stop();
  });

  /** Without a `content-length` among the headers, the body has no stated length. */
  async function open(method: string, path: string, body?: string | Buffer, more = {}) {
    const given = Object.entries({ authorization: `Bearer ${direct.token}`, ...more }).filter(([, value]) => value);
    const sent = session
      ? session.request({ ':method': method, ':path': path, ...Object.fromEntries(given) }, { endStream: !body })
      : request(nginx.url, { method, path, agent, headers: Object.fromEntries(given) });
    if (body) sent.write(body);
    sent.end();
    const [answer] = await once(sent, 'response');
    sent.on('error', () => undefined);
    return session
      ? { status: answer[':status'], headers: answer, stream: sent }
      : { status: answer.statusCode, headers: answer.headers, stream: answer };
  }
  async function send(...call: Parameters<typeof open>) {
    const { stream, ...answer } = await open(...call);
    const bytes = await buffer(stream);
    return { ...answer, bytes, body: /json/.test(answer.headers['content-type']) && JSON.parse(bytes.toString()) };
  }
  const batchOf = (data) => JSON.stringify({ events: [{ type: 'message', data }] });
  const append = (ref: string, data) => send('POST', sessionPath(ref, '/events'), batchOf(data));

  it.each(['repo/main', 'a//b/', '/a', 'a/../b', 'a/events', 'a%2Fb', 'a b?c#d&e+f;g\\h', '😀'.repeat(255)])(
    'passes the ref %s as it is',
    async (ref) => {
      expect(await append(ref, ref)).toMatchObject({ status: 200, body: { first_seq: 1 } });
      expect(await direct.data(ref)).toEqual([ref]);
      expect(await send('GET', sessionPath(ref))).toMatchObject({ status: 200, body: { ref } });
      expect(await send('DELETE', sessionPath(ref))).toMatchObject({ status: 202 });
      expect(await ok(direct.view(ref))).toMatchObject({ availability: 'aged_out' });
    },
  );

  it('refuses a ref that climbs above the root, and reaches no other session with it', async () => {
    expect(await append('a/../../../../b', 'lost')).toMatchObject({ status: 400 });
    expect(await direct.view('b')).toMatchObject({ status: 404 });
  });

  it('passes each frame of a live stream at once, resumes one, and logs neither its ref nor its token', async () => {
    const ref = 'live/private-name';
    await append(ref, 'one');
    const { token } = await ok(direct.post(sessionPath(ref, '/read-tokens'), {}));
    const follow = async (more = {}) => {
      const headers = { accept: 'text/event-stream', 'accept-encoding': 'gzip', authorization: '', ...more };
      return new Tail(
        (await open('GET', sessionPath(ref, `/events?access_token=${token}`), undefined, headers)).stream,
      );
    };
    const tail = await follow();
    await tail.until('caught_up');
    await append(ref, 'two');
    expect(await tail.until('event', 2)).toMatchObject({ data: 'two' });
    tail.close();

    await append(ref, 'three');
    const resumed = await follow({ 'last-event-id': tail.events[1].cursor });
    expect(await resumed.until('event')).toMatchObject({ data: 'three' });
    resumed.close();

    await send('GET', sessionPath(ref), undefined, { 'x-request-id': 'the-last' });
    await eventually(() => nginx.logged().includes('request_id=the-last'));
    expect(nginx.logged()).toContain('gateway=unix:');
    expect(nginx.logged()).not.toContain('private-name');
    expect(nginx.logged()).not.toContain(token);
  });

  it("passes the largest append and its page, and the gateway's refusal of a larger one", async () => {
    const data = 'x'.repeat(limits.requestBytes - batchOf('').length);
    expect(await append('large', data)).toMatchObject({ status: 200 });
    expect((await send('GET', sessionPath('large', '/events'))).body.events[0].data === data).toBe(true);
    expect(await append('large', `${data}x`)).toMatchObject({ status: 413, body: { code: 'TOO_LARGE' } });
    const packed = { 'content-encoding': 'gzip' };
    expect(await send('POST', sessionPath('large', '/events'), gzipSync(batchOf('small')), packed)).toMatchObject({
      status: 200,
    });
  });

  it('passes a token of the largest size, and a long filter', async () => {
    const authorization = `Bearer ${'x'.repeat(limits.tokenChars)}`;
    expect(await send('GET', '/v1/sessions', undefined, { authorization })).toMatchObject({
      body: { code: 'UNAUTHENTICATED' },
    });
    await append('filtered', 'one');
    const types = [...'abcdefghij'].map((letter) => `type=${letter}${encodeURIComponent('😀'.repeat(250))}`);
    expect(await send('GET', sessionPath('filtered', `/events?${types.join('&')}`))).toMatchObject({ status: 200 });
  });

  it('passes a blob both ways, whole, uncompressed and in ranges', async () => {
    const [ref, bytes] = ['files/main', randomBytes(3 * MIB)];
    const { body } = await send('POST', sessionPath(ref, '/blobs'), bytes, { 'content-type': 'text/html' });
    expect(body).toMatchObject({ id: idOf(bytes), bytes: bytes.length });
    await ok(direct.append(ref, [naming(body.id)]));

    const whole = await send('GET', blobPath(body.id, ref), undefined, { 'accept-encoding': 'gzip' });
    expect(whole.headers).toMatchObject({ 'content-length': String(bytes.length), etag: `"${body.id}"` });
    expect(idOf(whole.bytes)).toBe(body.id);
    const part = await send('GET', blobPath(body.id, ref), undefined, { range: `bytes=${MIB - 5}-${MIB + 4}` });
    expect(part).toMatchObject({ status: 206, bytes: bytes.subarray(MIB - 5, MIB + 5) });
  });

  it('serves the dashboard', async () => {
    expect(await send('GET', '/admin/')).toMatchObject({
      status: 200,
      headers: { 'content-type': expect.stringMatching(/html/) },
    });
  });
});
