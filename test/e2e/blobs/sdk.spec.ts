import { randomBytes } from 'node:crypto';
import { readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { connect } from 'nats';
import { SessionlogClient } from '#client';
import { eventually, runCli, sharedStack, tempDir } from '../../support';
import { ok, sql, Tenant } from '../../support/api';
import { idOf, MIB } from './shorthand';

const stack = sharedStack();
let nats;
beforeAll(async () => (nats = await connect(stack.connection.nats)));
afterAll(() => nats.close());

describe.each(['HTTP', 'NATS'])('over %s', (transport) => {
  async function setUp() {
    const user = await new Tenant().user('alice');
    const endpoint = transport === 'HTTP' ? { url: stack.url } : { nats };
    return { user, client: new SessionlogClient({ ...endpoint, token: user.token }) };
  }

  it('uploads from every kind of source, and downloads whole or in part', async () => {
    const { client } = await setUp();
    const bytes = randomBytes(2 * MIB);
    const chunks = () => Readable.from([bytes.subarray(0, 5), bytes.subarray(5)]);
    const id = idOf(bytes);
    for (const source of [bytes, new Uint8Array(bytes).buffer, chunks(), Readable.toWeb(chunks())])
      expect(await client.uploadBlob('main', source as never)).toEqual({
        id,
        bytes: 2 * MIB,
        content_type: 'application/octet-stream',
      });
    expect(await client.uploadBlob('main', new Blob([bytes], { type: 'image/png' }))).toMatchObject({
      id,
      content_type: 'image/png',
    });
    for (const text of ['', 'Grüße'])
      expect(String(Buffer.from(await client.readBlob('main', (await client.uploadBlob('main', text)).id)))).toBe(text);

    const { body, ...about } = await client.downloadBlob('main', id);
    expect([about, idOf(await buffer(body))]).toEqual([{ id, bytes: 2 * MIB, content_type: 'image/png' }, id]);
    expect(idOf(await client.readBlob('main', id, { offset: MIB - 1, length: 3 }))).toBe(
      idOf(bytes.subarray(MIB - 1, MIB + 2)),
    );
    await expect(client.readBlob('main', id, { offset: 2 * MIB })).rejects.toMatchObject({
      code: 'RANGE_NOT_SATISFIABLE',
    });
    await expect(client.downloadBlob('other', id)).rejects.toMatchObject({ code: 'NOT_FOUND' });
  });

  it("throws a source's own failure", async () => {
    const { client } = await setUp();
    async function* failing() {
      yield randomBytes(MIB + 1);
      throw new Error('The disk is gone');
    }
    await expect(client.uploadBlob('main', failing())).rejects.toThrow(/^The disk is gone$/);
  });

  it('takes a 16.5 MB tool result through append, and gives it back to read, history and follow', async () => {
    const { user, client } = await setUp();
    const raw = `{ "id": 12345678901234567890, "output": "${'é'.repeat(8_250_000)}" }`;
    const events = [
      { type: 'message', data: 'before' },
      { type: 'message', role: 'tool', id: 't1', raw },
      { type: 'message', data: 'after' },
    ];
    const following = client.follow('main', { raw: true, id: 't1' });
    const live = following.next();
    const receipt = await client.append('main', events, { idempotency_key: 'once' });
    expect((await ok(user.read('main'))).events).toMatchObject([
      { data: 'before' },
      { data: null, data_blob: idOf(raw) },
      { data: 'after' },
    ]);

    const copies = [
      (await client.read('main', { raw: true })).events[1],
      (await client.history('main', { raw: true })).messages[1],
      (await live).value,
    ];
    await following.return();
    for (const { raw: text, data, ...event } of copies as never[]) {
      expect([text === raw, data['output'].length]).toEqual([true, 8_250_000]);
      expect(Object.keys(event).sort()).toEqual(['at', 'cursor', 'generation', 'id', 'role', 'seq', 'type']);
    }
    expect((await client.read('main', { largeData: false })).events[1]).toMatchObject({
      data: null,
      data_blob: idOf(raw),
    });

    await client.redact('main', [2]);
    expect(await client.append('main', events, { idempotency_key: 'once' })).toEqual({ ...receipt, replayed: true });
    await expect(client.readBlob('main', idOf(raw))).rejects.toMatchObject({ code: 'NOT_FOUND' });
    expect((await client.history('main')).messages[1]).toMatchObject({ data: null, redacted: true });
    expect((await client.read('main', { largeData: false })).events[1]).not.toHaveProperty('data_blob');
    await eventually(async () => (await sql(stack, 'SELECT FROM blobs WHERE id = $1', [idOf(raw)])).length === 0);
  });

  it('moves out only what a batch has too much, and stores all of it or none', async () => {
    const { client } = await setUp();
    const sized = (...mibs: number[]) => mibs.map((size) => ({ type: 'message', data: 'x'.repeat(size * MIB) }));
    await client.append('fits', sized(3, 3.75));
    await expect(client.append('large', sized(2, 4, 3), { expected_seq: 1 })).rejects.toMatchObject({
      code: 'SEQ_CONFLICT',
    });
    expect(await client.append('large', sized(2, 4, 3))).toMatchObject({ first_seq: 1, last_seq: 3 });
    const moved = async (ref) =>
      (await client.history(ref, { largeData: false })).messages.map(({ data_blob }) => Boolean(data_blob));
    expect([await moved('fits'), await moved('large')]).toEqual([
      [false, false],
      [false, true, false],
    ]);
  });
});

describe('the command line', () => {
  async function setUp() {
    const [cwd, { token }] = [tempDir(), await new Tenant().user('alice')];
    const env = { SESSIONLOG_URL: stack.url, SESSIONLOG_TOKEN: token };
    return { cwd, run: (line: string, stdin?: string) => runCli(line.split(' '), { env, cwd, stdin }) };
  }

  it('stores a file, names it, fetches it and redacts it', async () => {
    const { cwd, run } = await setUp();
    const bytes = randomBytes(MIB + 1);
    const id = idOf(bytes);
    writeFileSync(join(cwd, 'scan.PDF'), bytes);
    expect(JSON.parse((await run('blobs put main scan.PDF --json')).stdout)).toEqual({
      id,
      bytes: MIB + 1,
      content_type: 'application/pdf',
    });
    await run('append main', `1\n${JSON.stringify({ type: 'message', data: 'A scan', blobs: [id] })}\n`);
    writeFileSync(join(cwd, 'private'), '', { mode: 0o600 });
    symlinkSync('private', join(cwd, 'copy.pdf'));
    expect(await run(`blobs get main ${id} -o copy.pdf`)).toMatchObject({ code: 0 });
    expect([idOf(readFileSync(join(cwd, 'private'))), statSync(join(cwd, 'private')).mode & 0o777]).toEqual([
      id,
      0o600,
    ]);
    expect((await run(`blobs get main ${id} -o .`)).stderr).toContain('is a folder');

    expect(await run('redact main 2 --wait')).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('are destroyed'),
    });
    expect((await run('tail main')).stdout).toMatch(/^1 .* 1\n2 .* \(redacted\)\n$/);
    expect(await run(`blobs get main ${id} -o again.pdf`)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('no such blob'),
    });
    expect(readdirSync(cwd).sort()).toEqual(['copy.pdf', 'private', 'scan.PDF']);
  });

  it('imports a line of 12 MB, exports it byte for byte, and does not import it again once it is redacted', async () => {
    const { cwd, run } = await setUp();
    const content = `{"type":"session_meta","payload":{"id":"cx-big"}}\n{"type":"compacted","payload":{"image_url":"${'A'.repeat(12_000_000)}"}}\n`;
    writeFileSync(join(cwd, 'rollout.jsonl'), content);
    expect(await run('import rollout.jsonl')).toMatchObject({ code: 0, stderr: '' });
    expect((await run('export cx-big')).stdout === content).toBe(true);

    await run('redact cx-big 2');
    expect(await run('import rollout.jsonl')).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('0 added, 2 skipped'),
    });
    expect(await run('export cx-big')).toMatchObject({
      stdout: expect.stringMatching(/}\nnull\n$/),
      stderr: expect.stringContaining('1 redacted event'),
    });
  });
});
