import { mkdirSync } from 'node:fs';
import { join, relative } from 'node:path';
import { decodeJwt } from 'jose';
import { eventually, runCli, sharedStack, startStack, tempDir } from '../../support';
import { ok, User } from '../../support/api';
import { append, call } from './http';
import { command, send } from './inside';

describe('token', () => {
  const token = (...args) =>
    runCli(['token', '--tenant', 'acme', '--principal', 'ada', ...args], { dataDir: sharedStack().dataDir });

  it('prints a token and nothing else', async () => {
    const { stdout, stderr } = await token('--scope', 'read,admin', '--ttl', '15m');
    expect([stdout, stderr]).toEqual([expect.stringMatching(/^[\w-]+\.[\w-]+\.[\w-]+\n$/), '']);
    const { iat, exp, ...claims } = decodeJwt(stdout.trim());
    expect({ ...claims, seconds: exp - iat }).toMatchObject({
      tenant: 'acme',
      sub: 'ada',
      scope: 'read admin',
      seconds: 900,
    });
    expect(
      (await call({ url: sharedStack().url, connection: { token: stdout.trim() } }, 'GET', '/v1/policy')).status,
    ).toBe(200);
  });

  it.each([
    ['--scope', 'reed'],
    ['--ttl', '0s'],
    ['--ttl', 'soon'],
    ['--tenant', ''],
  ])('refuses %s %j', async (flag, value) => {
    expect(await token(flag, value)).toEqual({ code: 1, stdout: '', stderr: expect.stringContaining(flag.slice(2)) });
  });

  it('says where keys come from if there are none', async () => {
    expect(await token('--data-dir', tempDir())).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('keys create'),
    });
  });
});

it('honours old keys until they are retired, and loses no binding then', async () => {
  const stack = await startStack();
  const keys = (...args) => command(stack.dataDir, 'keys', ...args);
  const old = { url: stack.url, connection: stack.connection };
  const statusFor = async (target) => (await call(target, 'GET', '/v1/sessions/main')).status;
  await append(stack, 'main', [1]);
  await send(stack, 'binding.put', { ref: 'main', provider: 'cli', binding: { provider_session_id: 'p-1' } });
  const tail = await new User(stack, old.connection.token).tail('main');
  await tail.until('caught_up');

  const first = (await keys('list')).keys;
  expect(await keys('retire', first[0].kid)).toMatchObject({ code: 1, stderr: expect.stringContaining('active key') });
  expect((await keys('rotate')).keys).toHaveLength(4);
  await eventually(() => stack.connection.token !== old.connection.token);
  expect([await statusFor(old), await statusFor(stack)]).toEqual([200, 200]);

  for (const { kid } of first) expect(await keys('retire', kid)).toMatchObject({ code: 0 });
  expect([await statusFor(old), await statusFor(stack)]).toEqual([401, 200]);
  await ok(new User(stack, stack.connection.token).append('main', ['too late']));
  expect(await tail.until('problem')).toMatchObject({ code: 'UNAUTHENTICATED' });
  expect(tail.events).toHaveLength(1);
  const { data } = await send(stack, 'binding.resolve', { ref: 'main', provider: 'cli', current: {} });
  expect(data).toMatchObject({ decision: 'reuse', provider_session_id: 'p-1' });
  await stack.stop();
}, 180_000);

it('backs up the keys that up was given by a relative path, from any folder', async () => {
  const env = { SESSIONLOG_KEYS_FILE: relative('.', join(tempDir(), 'keys.json')) };
  await runCli(['keys', 'create'], { env });
  const stack = await startStack({ env });
  const cwd = join(tempDir(), ...Array(20).fill('deep'));
  mkdirSync(cwd, { recursive: true });
  const backup = await runCli(['backup', 'copy'], { dataDir: stack.dataDir, cwd });
  await stack.stop();
  expect(backup).toMatchObject({ code: 0, stdout: expect.stringContaining('Backed up') });
}, 180_000);
