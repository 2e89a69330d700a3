import { cpSync, existsSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { connect } from 'nats';
import { eventually, runCli, startStack, tempDir } from '../../support';
import { newDataDir } from '../../support/servers';
import { append, call, read } from './http';
import { command, send } from './inside';

jest.setTimeout(240_000);

const LARGE = 'x'.repeat(6 * 2 ** 20);
const failure = (text) => ({ code: 1, stderr: expect.stringContaining(text) });

let source, folder, caller, revoked, pages;
const paths = [
  '/v1/sessions/main/messages',
  '/v1/sessions/main/generations',
  '/v1/sessions/erased/messages',
  '/v1/admin/policy',
];

beforeAll(async () => {
  source = await startStack({ env: { SESSIONLOG_SHARDS: '2' } });
  await append(source, 'erased', ['secret']);
  await call(source, 'DELETE', '/v1/sessions/erased');
  await eventually(async () => (await call(source, 'GET', '/v1/sessions/erased')).body.erasure === 'done');
  await append(source, 'large', [LARGE]);
  await append(source, 'main', [1]);
  await call(source, 'POST', '/v1/sessions/main/reset', {});
  await send(source, 'binding.put', { ref: 'main', provider: 'cli', binding: { provider_session_id: 'p-1' } });
  await append(source, 'main', [2]);
  await call(source, 'PUT', '/v1/admin/policy', { max_sessions_per_principal: 90 });
  revoked = await source.token({ tenant: 'local', principal: 'mallory' });
  await call(source, 'POST', '/v1/admin/tokens/revoke', { principal: 'mallory' });
  caller = await source.addCaller('billing');
  pages = await Promise.all(paths.map((path) => call(source, 'GET', path)));

  folder = join(tempDir(), 'backup');
  expect(await command(source.dataDir, 'backup', folder)).toMatchObject({ code: 0 });
});
afterAll(() => source.stop());

it('starts again elsewhere with the same events, cursors, policies, bindings, keys and callers', async () => {
  const dataDir = await newDataDir();
  expect(await command(dataDir, 'restore', folder)).toMatchObject({ code: 0 });
  const copy = await startStack({ dataDir });
  const withToken = (token) => ({ url: copy.url, connection: { token } });

  expect(await Promise.all(paths.map((path) => call(withToken(source.connection.token), 'GET', path)))).toEqual(pages);
  expect((await read(copy, 'large'))[0] === LARGE).toBe(true);
  expect((await call(withToken(revoked), 'GET', '/v1/sessions')).status).toBe(401);
  expect((await call(copy, 'GET', '/v1/admin/audit?action=admin.tokens.revoke')).body.entries).toHaveLength(1);
  expect((await send(copy, 'binding.resolve', { ref: 'main', provider: 'cli', current: {} })).data).toMatchObject({
    provider_session_id: 'p-1',
  });
  await (await connect({ ...caller, servers: copy.connection.nats.servers })).close();
  await append(copy, 'main', [3], { expected_seq: 2 });
  expect(await command(dataDir, 'verify')).toMatchObject({ code: 0, sessions: 3 });
  await copy.stop();
});

it('keeps a backup from other users', () => {
  for (const file of readdirSync(folder)) expect(statSync(join(folder, file)).mode & 0o077).toBe(0);
});

it('overwrites neither a backup nor a deployment', async () => {
  expect(await command(source.dataDir, 'backup', folder)).toMatchObject(failure('is not empty'));
  expect(await command(source.dataDir, 'restore', folder)).toMatchObject(failure('here already'));
  expect(await read(source, 'main')).toEqual([1, 2]);
});

it('refuses a damaged or unfinished backup before it touches anything', async () => {
  const [damaged, dataDir] = [tempDir(), join(tempDir(), 'data')];
  cpSync(folder, damaged, { recursive: true });
  const file = join(damaged, 'SESSIONLOG_LOG_1.gz');
  writeFileSync(file, readFileSync(file).subarray(0, -1));
  expect(await command(dataDir, 'restore', damaged)).toMatchObject(failure('SESSIONLOG_LOG_1.gz is damaged'));
  rmSync(join(damaged, 'backup.json'));
  expect(await command(dataDir, 'restore', damaged)).toMatchObject(failure('not a finished backup'));
  expect(existsSync(dataDir)).toBe(false);
});

it('serves nothing of a restore that failed half way, and restores over it', async () => {
  const dataDir = await newDataDir();
  const tooSmall = { SESSIONLOG_LOG_MAX_BYTES: String(2 ** 20) };
  expect(await runCli(['restore', folder], { dataDir, env: tooSmall })).toMatchObject(failure('refused'));
  await expect(startStack({ dataDir })).rejects.toThrow('A restore has not finished');
  expect(await command(dataDir, 'restore', folder)).toMatchObject({ code: 0 });
  expect(await command(dataDir, 'verify')).toMatchObject({ code: 0, sessions: 3 });
});
