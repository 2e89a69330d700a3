import { randomBytes } from 'node:crypto';
import { request } from 'node:http';
import { text } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import { eventually } from '../../support';
import { ok, refusal, sessionPath, Tenant, User } from '../../support/api';
import { redact } from '../redaction/shorthand';
import { attach, blobPath, download, idOf, MIB, naming, upload } from './shorthand';

// What does not depend on the store. stores.spec.ts has the rest.

async function setUp() {
  const tenant = new Tenant();
  return { tenant, alice: await tenant.user('alice'), admin: await tenant.admin() };
}

it.concurrent(
  'stores a blob without creating its session, and gives it back with the event that names it',
  async () => {
    const { alice } = await setUp();
    const id = idOf('pixels');
    expect(await ok(upload(alice, 'pixels'))).toEqual({ id, bytes: 6, content_type: 'image/png' });
    expect([(await alice.view('main')).status, await download(alice, id)]).toEqual([404, id]);

    await ok(alice.append('main', [naming(id), 'plain']));
    const [named, plain] = (await ok(alice.read('main'))).events;
    expect([named.blobs, named.data, plain.blobs]).toEqual([[id], 'See this', undefined]);
    expect(await ok(upload(alice, gzipSync('pixels'), 'main', { 'content-encoding': 'gzip' }))).toMatchObject({ id });
  },
);

it.concurrent('serves it as an attachment that no browser runs', async () => {
  const { alice } = await setUp();
  const { id } = await ok(upload(alice, 'alert(1)', 'main', { 'content-type': 'text/javascript; charset=utf-8' }));
  expect((await alice.get(blobPath(id))).headers).toMatchObject({
    'content-type': 'text/javascript; charset=utf-8',
    'content-disposition': 'attachment',
    'content-security-policy': "default-src 'none'; sandbox",
    'x-content-type-options': 'nosniff',
    'cache-control': 'no-store',
  });
  const asScript = await alice.get(blobPath(id), {}, { 'sec-fetch-dest': 'script' });
  expect(asScript.headers['content-type']).toBe('application/octet-stream');
  expect(await alice.request('HEAD', blobPath(id))).toMatchObject({ headers: { 'content-length': '8' }, text: '' });
});

it.concurrent.each([
  ['bytes=2-4', 206, '234', 'bytes 2-4/10'],
  ['bytes=7-', 206, '789', 'bytes 7-9/10'],
  ['bytes=9-99', 206, '9', 'bytes 9-9/10'],
  ['bytes=-2', 206, '89', 'bytes 8-9/10'],
  ['bytes=-11', 206, '0123456789', 'bytes 0-9/10'],
  ['bytes=0-1,4-5', 200, '0123456789', undefined],
  ['lines=1', 200, '0123456789', undefined],
  ['bytes=10-', 416, expect.stringContaining('RANGE_NOT_SATISFIABLE'), 'bytes */10'],
])('answers the range %s with %i', async (range, status, body, contentRange) => {
  const { alice } = await setUp();
  const answer = await alice.get(blobPath(await attach(alice, '0123456789')), {}, { range });
  expect([answer.status, answer.text, answer.headers['content-range']]).toEqual([status, body, contentRange]);
});

it.concurrent('keeps a blob to its own session, whoever knows its id', async () => {
  const { tenant, alice } = await setUp();
  const [id, absent, bob] = [await attach(alice, 'pixels'), idOf('nothing'), await tenant.user('bob')];
  for (const [user, ref] of [
    [alice, 'other'],
    [bob, 'main'],
    [await new Tenant().user('alice'), 'main'],
  ] as const) {
    expect(await refusal(user.get(blobPath(id, ref)))).toEqual(await refusal(user.get(blobPath(absent, ref))));
    expect(await refusal(user.append(ref, ['first', naming(id)]))).toMatchObject({
      code: 'INVALID_REQUEST',
      detail: expect.stringContaining(id),
    });
    expect((await user.view(ref)).status).toBe(404);
  }
});

it.concurrent('lets a read token or a share have exactly the blobs of the events that it can read', async () => {
  const { tenant, alice } = await setUp();
  const holderOf = async (path, body = {}) =>
    new User(tenant.stack, (await ok(alice.post(sessionPath('main', path), body))).token);
  const archived = await attach(alice, 'archived');
  await ok(alice.reset('main'));
  const shared = await attach(alice, 'shared');
  const [share, reader] = [await holderOf('/shares'), await holderOf('/read-tokens')];
  const ids = [archived, shared, await attach(alice, 'later'), (await ok(upload(alice, 'unnamed'))).id];
  const readable = async (user) =>
    (await Promise.all(ids.map((id) => download(user, id)))).map((got) => ids.includes(got));

  expect(await readable(alice)).toEqual([true, true, true, true]);
  expect(await readable(reader)).toEqual([false, true, true, false]);
  expect(await readable(share)).toEqual([false, true, false, false]);
  expect((await new User(tenant.stack).get(blobPath(shared), { access_token: share.token })).text).toBe('shared');
  await ok(redact(alice, [2]));
  expect([await readable(alice), await readable(share)]).toEqual([
    [true, false, true, true],
    [false, false, false, false],
  ]);
  expect((await refusal(alice.append('main', [naming(shared)]))).code).toBe('INVALID_REQUEST');
});

it.concurrent("audits an admin's download once, however many parts it has", async () => {
  const { alice, admin } = await setUp();
  const id = await attach(alice, 'x'.repeat(3 * MIB));
  expect((await admin.get(blobPath(id), { principal: 'alice' })).text).toHaveLength(3 * MIB);
  await eventually(async () =>
    expect((await ok(admin.get('/v1/admin/audit', { action: 'blob.read' }))).entries).toMatchObject([
      { ref: 'main', outcome: 'ok' },
    ]),
  );
});

it.concurrent("has the blobs of a principal's retained events in the export, after them", async () => {
  const { alice, admin } = await setUp();
  const contents = [randomBytes(2 * MIB + 1), Buffer.alloc(0), randomBytes(9)];
  for (const bytes of [...contents, 'redacted']) await attach(alice, bytes);
  await ok(redact(alice, [4]));
  await ok(upload(alice, 'unnamed'));
  await ok(alice.append('next', ['plain']));

  const records = (await admin.export('alice')).text
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  expect(records.map(({ seq, blob }) => (seq ? 'e' : blob ? 'b' : 'S')).join('')).toBe('SeeeebbbbbSe');
  for (const id of contents.map(idOf)) {
    const parts = records.filter(({ blob }) => blob === id);
    expect(parts[0]).toMatchObject({ ref: 'main', offset: 0, content_type: 'image/png' });
    expect(idOf(Buffer.concat(parts.map(({ data }) => Buffer.from(data, 'base64'))))).toBe(id);
  }
});

it('takes 64 MiB as the data of an event, and not a byte more', async () => {
  const { alice } = await setUp();
  async function appendData(bytes: number) {
    const { id } = await ok(upload(alice, Buffer.alloc(bytes, ' ').fill('1', 0, 1)));
    return alice.append('main', [{ type: 'result', data_blob: id }]);
  }
  expect(await refusal(appendData(64 * MIB + 1))).toMatchObject({ status: 413, code: 'TOO_LARGE', limit: 64 * MIB });
  expect(await ok(appendData(64 * MIB))).toMatchObject({ first_seq: 1 });
});

it.concurrent('takes 100 blobs in an event, and names what is wrong with a request', async () => {
  const { alice } = await setUp();
  const [id, json] = [(await ok(upload(alice, 'pixels'))).id, (await ok(upload(alice, '{"a":1}'))).id];
  await ok(alice.append('main', [naming(...Array(100).fill(id)), { type: 'result', data_blob: json }]));
  expect((await ok(alice.read('main'))).events[1]).toMatchObject({ data: null, data_blob: json });

  const part = (fields) => alice.nats('blob.upload', { ref: 'main', data: '', ...fields }).then(({ error }) => error);
  const complaints = [
    [refusal(alice.append('main', [naming(...Array(101).fill(id))])), /events\[0\].blobs/],
    [refusal(alice.append('main', [naming(id.toUpperCase())])), /lower-case hex/],
    [refusal(alice.append('main', [{ type: 'result', data: 1, data_blob: json }])), /absent or null beside data_blob/],
    [refusal(alice.append('main', [{ type: 'result', data_blob: id }])), /must be one JSON text/],
    [refusal(alice.append('main', [{ type: 'result', blobs: [id] }])), /data is required/],
    [refusal(upload(alice, 'pixels', 'main', { 'content-type': 'png' })), /content_type must be a media type/],
    [refusal(upload(alice, 'pixels', 'main', { 'content-encoding': 'gzip' })), /not valid gzip/],
    [refusal(alice.get(blobPath('photo.png'))), /id must be/],
    [part({ data: 'not base64' }), /base64/],
    [part({ index: 1 }), /upload is required/],
    [alice.nats('blob.part', { ref: 'main', data: 'AAAA' }).then(({ error }) => error), /must have 1048576 bytes/],
  ] as const;
  for (const [problem, detail] of complaints)
    expect(await problem).toMatchObject({ code: 'INVALID_REQUEST', detail: expect.stringMatching(detail) });
});

it.concurrent('refuses a byte more than 256 MiB before any of it is sent', async () => {
  const { tenant, alice } = await setUp();
  const headers = { authorization: `Bearer ${alice.token}`, 'content-length': 256 * MIB + 1 };
  const sending = request(tenant.stack.url + sessionPath('main', '/blobs'), { method: 'POST', headers });
  sending.on('error', () => undefined).flushHeaders();
  const response = await new Promise<never>((resolve) => sending.on('response', resolve));
  expect(JSON.parse(await text(response))).toMatchObject({ code: 'TOO_LARGE', limit: 256 * MIB });
  sending.destroy();

  const { upload: begun } = (await alice.nats('blob.part', { ref: 'main', data: Buffer.alloc(MIB).toString('base64') }))
    .data;
  const past = await alice.nats('blob.upload', { ref: 'main', upload: begun, index: 256, data: 'AA==' });
  expect(past.error).toMatchObject({ code: 'TOO_LARGE', limit: 256 * MIB });
});

it.concurrent('does not end an upload before its last part, which would then escape the quota', async () => {
  const { alice } = await setUp();
  const part = { ref: 'main', data: Buffer.alloc(MIB).toString('base64') };
  const { upload: begun } = (await alice.nats('blob.part', part)).data;
  await alice.nats('blob.part', { ...part, upload: begun, index: 1 });
  const finish = (index: number) => alice.nats('blob.upload', { ...part, upload: begun, index });
  expect((await finish(0)).error).toMatchObject({ code: 'INVALID_REQUEST', detail: expect.stringContaining('past') });
  expect((await finish(1)).data).toMatchObject({ id: idOf(Buffer.alloc(2 * MIB)) });
});

it.concurrent("leaves a run its lease for a runner's own entry, also if that is large data", async () => {
  const { alice } = await setUp();
  await ok(alice.post(sessionPath('main', '/lease'), { holder: 'runner' }));
  const appendLarge = async (data) => {
    const { id } = await ok(upload(alice, JSON.stringify(data)));
    await ok(alice.append('main', [{ type: 'message', role: 'assistant', id: 'entry', data_blob: id }]));
    return (await ok(alice.view('main'))).lease?.holder;
  };
  const padding = 'x'.repeat(8 * MIB);
  expect([await appendLarge({ content: [] }), await appendLarge({ content: [], padding })]).toEqual([
    'runner',
    'runner',
  ]);
  await expect(appendLarge(JSON.parse('['.repeat(2000) + `"${padding}"` + ']'.repeat(2000)))).rejects.toThrow(
    'TOO_LARGE',
  );
  expect(await appendLarge({ padding })).toBeUndefined();
});
