import { randomBytes, randomUUID } from 'node:crypto';
import { request } from 'node:http';
import { join } from 'node:path';
import { SessionlogClient } from '#client';
import { DAY_MS, HOUR_MS } from '#domain';
import { eventually, runCli, startCli, startStack, tempDir } from '../../support';
import { ok, pauseProjector, refusal, sessionPath, sql, User } from '../../support/api';
import { hasS3, startS3 } from '../../support/s3';
import { newDataDir } from '../../support/servers';
import { filesHolding, tablesHolding, without } from '../../support/stored';
import { TimedStack } from '../../support/timed-stack';
import { redact, redactFully } from '../redaction/shorthand';
import { attach, blobPath, download, idOf, MIB, naming, upload } from './shorthand';
import { type Backdoor, intoJetStream, intoS3 } from './stores';

jest.setTimeout(180_000);

describe.each(hasS3 ? ['JetStream', 'S3'] : ['JetStream'])('in %s', (kind) => {
  const timed = new TimedStack();
  let s3, store: Backdoor;
  let env = {};

  beforeAll(async () => {
    if (kind === 'S3') ({ env, server: s3 } = await startS3());
    await timed.start(env);
    store = s3 ? intoS3(env) : intoJetStream(() => timed.stack);
    // SeaweedFS answers some seconds before it has a volume to write to.
    await eventually(async () => ok(upload((await setUp()).alice, 'first')));
  });
  afterAll(() => Promise.all([timed.stack?.stop(), s3?.kill()]));

  const cli = (...args: string[]) => runCli(args, { dataDir: timed.stack.dataDir, env: { ...env, ...timed.clockEnv } });
  const setUp = (policy = {}) => timed.tenant({ reset: { mode: 'none' }, ...policy });
  const uploadsOf = async (tenant: string) => new Set((await store.keys(tenant)).map((key) => key.split('/')[3])).size;
  const untilUploads = (tenant: string, count: number) =>
    eventually(async () => expect(await uploadsOf(tenant)).toBe(count));
  const untilErased = (user: User, ref = 'main') =>
    eventually(async () => (await ok(user.view(ref))).erasure === 'done');

  it('gives back every size around the end of a part, whole and in ranges', async () => {
    const { name, alice } = await setUp();
    for (const size of [0, 1, MIB - 1, MIB, MIB + 1, 3 * MIB]) {
      const bytes = randomBytes(size);
      expect(await download(alice, await attach(alice, bytes))).toBe(idOf(bytes));
      if (size < MIB) continue;
      const range = `bytes=${MIB - 2}-${2 * MIB}`;
      expect(await download(alice, idOf(bytes), 'main', { range })).toBe(idOf(bytes.subarray(MIB - 2, 2 * MIB + 1)));
    }
    const manifest = (await store.keys(name)).find((key) => key.endsWith('manifest'));
    expect(JSON.parse(String(await store.read(manifest)))).toMatchObject({ format: 1, id: idOf('') });
  });

  it('destroys a blob with the last event that names it, be that by a redaction or an erasure', async () => {
    const { name, alice } = await setUp();
    const [twice, once] = [randomUUID(), randomUUID()];
    const ids = [await attach(alice, twice), await attach(alice, once)];
    await ok(alice.append('main', [naming(ids[0])]));
    const traces = (marker: string) => filesHolding(join(timed.stack.dataDir, 'nats'), marker);
    if (!s3) await eventually(async () => expect(await traces(once)).toHaveLength(1));

    await redactFully(alice, [1, 2]);
    expect([await uploadsOf(name), await download(alice, ids[0])]).toEqual([1, ids[0]]);
    expect([await traces(once), await traces(ids[1]), await tablesHolding(timed.stack, ids[1])]).toEqual([[], [], []]);

    const unnamed = (await ok(upload(alice, 'unnamed'))).id;
    await ok(alice.erase('main'));
    expect([await download(alice, ids[0]), await download(alice, unnamed)]).toEqual(['NOT_FOUND', 'NOT_FOUND']);
    await untilErased(alice);
    expect([await store.keys(name), await traces(twice), await tablesHolding(timed.stack, ids[0])]).toEqual([
      [],
      [],
      [],
    ]);
  });

  it('hides a blob with its event, and prunes it with that, unless a hold keeps both', async () => {
    const { name, alice, admin } = await setUp({ retention: { message_ttl_days: 0.5, prune_grace_hours: 0 } });
    const [old, held] = [await attach(alice, 'old'), await attach(alice, 'held', 'held')];
    await ok(admin.put('/v1/admin/sessions/held/hold', { reason: 'A dispute' }, { principal: 'alice' }));
    timed.advance(6 * HOUR_MS);
    const young = await attach(alice, 'young');

    await without('sweep', timed.stack, async () => {
      timed.advance(7 * HOUR_MS);
      expect([await download(alice, old), await uploadsOf(name)]).toEqual(['NOT_FOUND', 3]);
    });
    await untilUploads(name, 2);
    expect([await download(alice, young), await download(alice, held, 'held')]).toEqual([young, held]);
  });

  it('drops an upload that no event names after a day, and keeps one copy of a blob that came twice', async () => {
    const { name, alice } = await setUp();
    const named = await attach(alice, 'named');
    await attach(alice, 'named');
    const [late, never] = [(await ok(upload(alice, 'late'))).id, (await ok(upload(alice, 'never'))).id];
    await untilUploads(name, 3);

    timed.advance(DAY_MS - HOUR_MS);
    await ok(alice.append('main', [naming(late)]));
    timed.advance(2 * HOUR_MS);
    await untilUploads(name, 2);
    expect(await Promise.all([named, late, never].map((id) => download(alice, id)))).toEqual([
      named,
      late,
      'NOT_FOUND',
    ]);
    expect((await refusal(alice.append('main', [naming(never)]))).code).toBe('INVALID_REQUEST');
  });

  it("erases uploads that have no session, at the session's or the principal's erasure", async () => {
    const { name, alice, admin } = await setUp();
    for (const ref of ['first', 'second']) await ok(upload(alice, 'unnamed', ref));
    expect((await alice.append('first', [naming(idOf('unnamed'))], { expected_seq: 5 })).status).toBe(409);
    expect((await alice.erase('first')).status).toBe(404);
    await untilUploads(name, 1);

    const pending = async () => (await ok(admin.get('/v1/admin/principals/alice'))).erasures_pending;
    await without('disposal', timed.stack, async () => {
      await ok(admin.delete('/v1/admin/principals/alice'));
      await eventually(async () => expect(await pending()).toBe(1));
    });
    await eventually(async () => (await pending()) === 0);
    expect(await store.keys(name)).toEqual([]);
  });

  it('keeps a blob that is named while it is being dropped, or refuses the append', async () => {
    const { name, alice } = await setUp();
    const refs = Array.from({ length: 16 }, (_, index) => `race-${index}`);
    for (const [index, ref] of refs.entries())
      await (index % 2 ? attach(alice, ref, ref) : ok(upload(alice, ref, ref)));
    timed.advance(DAY_MS);
    const race = async (ref: string, index: number) => {
      const [, answer] = await Promise.all([
        index % 2 && ok(redact(alice, [1], ref)),
        alice.append(ref, [naming(idOf(ref))]),
      ]);
      return answer.body.code ?? idOf(ref);
    };
    const outcomes = await Promise.all(refs.map(race));

    const kept = refs.filter((ref) => outcomes.includes(idOf(ref)));
    expect(outcomes.filter((outcome) => outcome === 'INVALID_REQUEST')).toHaveLength(refs.length - kept.length);
    await untilUploads(name, kept.length);
    for (const ref of kept) expect(await download(alice, idOf(ref), ref)).toBe(idOf(ref));
  });

  it('neither drops nor revives a blob by what a projection says that is behind', async () => {
    const { name, alice } = await setUp();
    const [named, erased] = [(await ok(upload(alice, 'named'))).id, await attach(alice, 'erased', 'erased')];
    const resume = await pauseProjector(timed.stack);
    await ok(alice.append('main', [naming(named)]));
    await ok(alice.erase('erased'));
    timed.advance(2 * DAY_MS);
    expect((await refusal(alice.append('erased', [naming(erased)]))).code).toBe('UNAVAILABLE');
    expect([await download(alice, named), await uploadsOf(name)]).toEqual([named, 2]);
    await resume();
    await untilUploads(name, 1);
    expect(await download(alice, named)).toBe(named);
  });

  it('gives a fork copies of its own, which outlast the source', async () => {
    const { name, alice } = await setUp();
    const ids = [await attach(alice, randomBytes(2 * MIB)), await attach(alice, ''), await attach(alice, 'later')];
    await ok(alice.post(sessionPath('main', '/fork'), { to: 'copy', through_seq: 2 }));
    await ok(alice.erase('main'));
    await untilErased(alice);
    expect(await Promise.all(ids.map((id) => download(alice, id, 'copy')))).toEqual([ids[0], ids[1], 'NOT_FOUND']);
    await ok(alice.erase('copy'));
    await untilErased(alice, 'copy');
    expect(await store.keys(name)).toEqual([]);
  });

  it("counts blobs against the tenant's quota, and gives the room back", async () => {
    const { name, alice, admin } = await setUp();
    expect(await cli('quota', name, String(4 * MIB))).toMatchObject({ code: 0 });
    await attach(alice, randomBytes(3 * MIB));
    expect((await ok(admin.get('/v1/admin/stats'))).usage.bytes).toBeGreaterThanOrEqual(3 * MIB);
    await eventually(async () =>
      expect((await refusal(upload(alice, randomBytes(2 * MIB)))).code).toBe('QUOTA_EXCEEDED'),
    );
    await redactFully(alice, [1]);
    await eventually(() => ok(upload(alice, randomBytes(3 * MIB))));
  });

  it('leaves nothing of an upload whose caller hangs up, or whose service is killed', async () => {
    const { name, alice } = await setUp();
    const begin = async () => {
      const headers = { authorization: `Bearer ${alice.token}` };
      const sending = request(timed.stack.url + sessionPath('main', '/blobs'), { method: 'POST', headers });
      sending.on('error', () => undefined).write(randomBytes(2.5 * MIB));
      await eventually(async () => expect(await store.keys(name)).toHaveLength(2));
      return sending;
    };
    (await begin()).destroy();
    await untilUploads(name, 0);

    await begin();
    await timed.stack.up.stop('SIGKILL');
    await timed.start(env);
    expect(await uploadsOf(name)).toBe(1);
    timed.advance(HOUR_MS);
    await untilUploads(name, 0);
  });

  it('reports a missing or damaged blob, never gives wrong bytes, and is mended by an upload', async () => {
    const { name, alice, admin } = await setUp();
    const contents = [randomBytes(9), randomBytes(3 * MIB), randomBytes(11 * MIB)];
    const ids = [];
    for (const bytes of contents) ids.push(await attach(alice, bytes));
    const keys = await store.keys(name);
    const partOf = (index: number) => keys.findLast((key) => key.endsWith(`/${index}`));
    for (const key of keys.slice(0, 2)) await store.replace(key, null);
    for (const key of [keys[4], partOf(10)]) await store.replace(key, randomBytes(MIB));

    const reads = () => Promise.all(ids.map((id) => download(alice, id)));
    expect(await reads()).toEqual(['DATA_LOSS', 'DATA_LOSS', 'cut off']);
    expect(await reads()).toEqual(['DATA_LOSS', 'DATA_LOSS', 'DATA_LOSS']);
    expect(await download(alice, ids[1], 'main', { range: 'bytes=0-9' })).toBe(idOf(contents[1].subarray(0, 10)));
    const client = new SessionlogClient({ url: timed.stack.url, token: alice.token });
    await expect(client.readBlob('main', ids[2])).rejects.toMatchObject({ code: 'DATA_LOSS' });
    expect((await admin.export('alice')).text.match(/"lost":true/g)).toHaveLength(3);
    const { code, stdout } = await cli('verify', '--json');
    const found = JSON.parse(stdout).blob_findings.map(({ session, id, problem }) => [
      session.ref,
      ids.indexOf(id),
      problem,
    ]);
    expect([code, found.sort()]).toEqual([
      1,
      [
        ['main', 0, 'missing'],
        ['main', 1, 'damaged'],
        ['main', 2, 'damaged'],
      ],
    ]);
    const backup = await cli('backup', join(tempDir(), 'backup'));
    expect([backup.code, backup.stderr.match(/no sound copy/g)?.length]).toEqual([0, 3]);

    for (const bytes of contents) await ok(upload(alice, bytes));
    expect(await reads()).toEqual(ids);
    await untilUploads(name, 3);
  });

  it('keeps named blobs through a rebuild and the loss of Postgres, and still erases them', async () => {
    const { name, alice } = await setUp();
    const [kept] = [await attach(alice, 'kept'), await attach(alice, 'doomed', 'doomed')];
    const waiting = (await ok(upload(alice, 'waiting'))).id;
    expect(await cli('rebuild')).toMatchObject({ code: 0 });
    await ok(alice.append('main', [naming(waiting)]));

    await ok(upload(alice, 'unnamed'));
    await sql(timed.stack, 'TRUNCATE blobs');
    await ok(alice.erase('doomed'));
    await untilErased(alice, 'doomed');
    expect([await download(alice, kept), await download(alice, waiting)]).toEqual([kept, waiting]);
    await untilUploads(name, 2);
  });

  it('refuses to start with another store, and moves there by a backup', async () => {
    const { alice } = await setUp();
    const id = await attach(alice, randomBytes(2 * MIB));
    const [folder, dataDir] = [join(tempDir(), 'backup'), await newDataDir()];
    expect(await cli('backup', folder)).toMatchObject({ code: 0 });

    const other = { ...timed.stack.env, SESSIONLOG_S3_BUCKET: 'other', SESSIONLOG_S3_ENDPOINT: 'http://127.0.0.1:1' };
    const keys = { SESSIONLOG_S3_ACCESS_KEY_ID: 'none', SESSIONLOG_S3_SECRET_ACCESS_KEY: 'none' };
    const refused = await startCli(['serve', 'retention'], { env: { ...other, ...keys } }).exited;
    expect(refused).toMatchObject({ code: 1, stderr: expect.stringMatching(/blobs are in .*back up and restore/) });
    if (s3) {
      const stderr = expect.stringContaining("another deployment's");
      expect(await runCli(['restore', folder], { dataDir, env })).toMatchObject({ code: 1, stderr });
    }

    const target = { ...timed.clockEnv, ...(s3 && { ...env, SESSIONLOG_S3_PREFIX: 'second' }) };
    expect(await runCli(['restore', folder], { dataDir, env: target })).toMatchObject({ code: 0 });
    const restored = await startStack({ dataDir, env: target });
    try {
      expect(await download(new User(restored, alice.token), id)).toBe(id);
      expect(await runCli(['verify'], { dataDir, env: target })).toMatchObject({ code: 0 });
    } finally {
      await restored.stop();
    }
  });

  if (kind === 'S3') {
    it('stops waiting for an S3 server that hangs, until that answers again', async () => {
      const { alice } = await setUp();
      const id = await attach(alice, 'pixels');
      const sent = async () => (await refusal(alice.get(blobPath(id)))).detail;
      s3.pause();
      const details = await sent()
        .then(async (first) => [first, await sent()])
        .finally(() => s3.resume());
      expect(details).toEqual([expect.stringContaining('in time'), expect.stringContaining('since a timeout')]);
      await eventually(async () => (await download(alice, id)) === id);
    });

    it('goes on without blobs while S3 is down, and finishes an erasure only when it is back', async () => {
      const { name, alice } = await setUp();
      const id = await attach(alice, 'pixels');
      await s3.kill();
      expect([await download(alice, id), (await upload(alice, 'more')).status]).toEqual(['UNAVAILABLE', 503]);
      await ok(alice.append('main', ['plain', naming(id)]));
      await ok(alice.erase('main'));
      await eventually(
        async () => (await sql(timed.stack, 'SELECT FROM disposals WHERE NOT done AND due_at > 1')).length > 0,
      );
      expect((await ok(alice.view('main'))).erasure).toBe('pending');
      await s3.start();
      await untilErased(alice);
      expect(await store.keys(name)).toEqual([]);
    });
  }
});
