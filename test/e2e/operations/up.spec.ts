import { execSync, spawnSync } from 'node:child_process';
import { chmodSync, existsSync, mkdirSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { connect } from 'nats';
import { Client } from 'pg';
import { identify } from '../../../apps/cli/src/data-dir/process-identity';
import { eventually, runCli, sharedStack, startStack, tempDir } from '../../support';
import { append, read } from './http';

jest.setTimeout(180_000);

const running = (pids) => Object.values<number>(pids).filter((pid) => identify(pid));

describe('up, in a new folder', () => {
  let stack, dataDir;
  beforeAll(async () => {
    // Under root, Postgres runs as a user who may not enter this folder.
    const closed = tempDir();
    chmodSync(closed, 0o700);
    dataDir = join(closed, `it's "my" $data é`, 'long-'.repeat(40));
    stack = await startStack({ dataDir });
  });
  afterAll(() => stack.stop());

  it('prints the URL, a curl line that works, and the dashboard link', async () => {
    const printed = stack.up.stdout();
    expect(printed).toContain(`${stack.url}/admin/#token=${stack.connection.token}\n`);
    const curl = /^ *(curl .*)$/m.exec(printed)[1];
    expect(JSON.parse(execSync(`${curl} --silent --noproxy '*'`, { encoding: 'utf8' }))).toMatchObject({ last_seq: 1 });
    expect(await read(stack, 'hello')).toEqual([{ content: 'Hi' }]);
  });

  it('keeps its secrets from other users', () => {
    for (const file of ['connection.json', 'keys.json', 'secrets.json', 'run/nats.conf', 'run/services.json']) {
      expect(statSync(join(dataDir, file)).mode & 0o777).toBe(0o600);
    }
  });

  it('runs servers that demand a password', async () => {
    await expect(connect({ servers: stack.connection.nats.servers })).rejects.toThrow(/Authorization/);
    for (const username of ['sessionlog', 'postgres']) {
      const url = Object.assign(new URL(stack.databaseUrl), { username, password: 'guess' });
      const client = new Client(url.href);
      await expect(client.connect()).rejects.toThrow(/password authentication failed/);
    }
  });

  it('refuses a second up, and is not disturbed by it', async () => {
    const { code, stderr } = await runCli(['up', '--port', '0'], { dataDir });
    expect([code, stderr]).toEqual([1, expect.stringContaining(`already running there (pid ${stack.up.child.pid})`)]);
    expect(running(stack.connection.pids)).toHaveLength(3);
  });

  it.each(['nats', 'postgres'])('restarts %s on the same port when it is killed', async (server) => {
    await eventually(() => append(stack, server, ['before'], { durability: 'projected' }));
    const before = stack.connection;
    process.kill(before.pids[server], 'SIGKILL');

    await eventually(() => stack.connection.pids[server] !== before.pids[server]);
    expect(stack.connection.nats).toEqual(before.nats);
    await eventually(() => append(stack, `${server}-after`, ['after'], { durability: 'projected' }));
    expect(await eventually(() => read(stack, server))).toEqual(['before']);
  });

  it('takes over after it was killed, even from a suspended server', async () => {
    await append(stack, 'killed', [1, 2]);
    const { nats, pids } = stack.connection;
    await stack.up.stop('SIGKILL');
    process.kill(pids.nats, 'SIGSTOP');
    expect(running(pids)).toEqual([pids.nats, pids.postgres]);

    stack = await startStack({ dataDir });
    expect(running(pids)).toEqual([]);
    expect(stack.connection.nats).toEqual(nats);
    expect(await read(stack, 'killed')).toEqual([1, 2]);
  });

  it('stops everything on Ctrl-C, and has its data and keys at the next start', async () => {
    const { pids, token } = stack.connection;
    stack.up.child.kill('SIGINT');
    expect((await stack.up.stop('SIGINT')).code).toBe(0);
    expect(running(pids)).toEqual([]);
    expect(existsSync(join(dataDir, 'connection.json'))).toBe(false);

    stack = await startStack({ dataDir });
    expect(await read({ url: stack.url, connection: { token } }, 'killed')).toEqual([1, 2]);
  });
});

it("starts on a copy of a running folder, whose process ids are another's, and leaves that one alone", async () => {
  const original = await startStack();
  const dataDir = tempDir();
  // Files come and go in a running folder, and one that is missed is no matter here.
  spawnSync('cp', ['-R', `${original.dataDir}/.`, dataDir]);
  const copy = await startStack({ dataDir });
  await append(copy, 'main', [1], { durability: 'projected' });
  expect(running(original.connection.pids)).toHaveLength(3);
  expect(await read(original, 'main')).toEqual([]);
  await Promise.all([original.stop(), copy.stop()]);
});

it('starts no server that the environment names', async () => {
  const host = await startStack();
  const dataDir = tempDir();
  const guest = await startStack({ dataDir, env: host.env });
  expect(guest.connection.pids).toEqual({ up: guest.up.child.pid, nats: null, postgres: null });
  expect(guest.connection.nats.servers).toEqual(host.connection.nats.servers);
  expect(readdirSync(dataDir)).not.toContain('postgres');

  await append(guest, 'shared', ['from the guest']);
  await guest.stop();
  expect(await read(host, 'shared')).toEqual(['from the guest']);
  await host.stop();
});

describe('up refuses before it starts a server', () => {
  it.each([
    ['SESSIONLOG_SHARDS', 'many'],
    ['SESSIONLOG_MESSAGE_TTL_DAYS', '-1'],
    ['SESSIONLOG_NATS_SYNC', 'sometimes'],
  ])('%s=%s', async (name, value) => {
    const dataDir = tempDir();
    const { code, stderr } = await runCli(['up', '--port', '0'], { dataDir, env: { [name]: value } });
    expect([code, stderr]).toEqual([1, expect.stringContaining(name)]);
    expect(readdirSync(dataDir)).toEqual([]);
  });

  it('a port that is taken', async () => {
    const dataDir = tempDir();
    const { port } = new URL(sharedStack().url);
    const { code, stderr } = await runCli(['up', '--port', port], { dataDir });
    expect([code, stderr]).toEqual([1, expect.stringMatching(`port ${port} .* --port`)]);
    expect(readdirSync(dataDir)).toEqual(['run']);
  });

  it.each([
    ['gateway', 'SESSIONLOG_PORT'],
    ['ingest', 'SESSIONLOG_METRICS_PORT'],
  ])('a port that is taken, as does serve %s', async (service, setting) => {
    const { url, env } = sharedStack();
    const { port } = new URL(url);
    const { code, stderr } = await runCli(['serve', service], { env: { ...env, [setting]: port } });
    expect([code, stderr]).toEqual([1, expect.stringMatching(`port ${port} .* ${setting}`)]);
  });

  it('servers that it can neither find nor fetch, with the line to run', async () => {
    const empty = join(tempDir(), 'empty');
    mkdirSync(empty);
    const env = { PATH: empty, SESSIONLOG_SERVER_PATH: empty, SESSIONLOG_CACHE_DIR: empty };
    const { code, stderr } = await runCli(['up', '--port', '0'], { dataDir: tempDir(), env });
    expect(code).toBe(1);
    expect(stderr).toMatch(
      /Found no nats-server[^]*install .*nats-server\n[^]*Found no Postgres[^]*install .*postgresql/,
    );
  });
});
