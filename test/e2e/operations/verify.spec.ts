import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { eventually, runCli, startStack, tempDir } from '../../support';
import { ok, sql, Tenant } from '../../support/api';
import { append, call, read } from './http';
import { command, hashOf, untilSurveyed, withStreams } from './inside';

jest.setTimeout(180_000);

let stack;
beforeAll(
  async () =>
    (stack = await startStack({ env: { SESSIONLOG_SWEEP_SECONDS: '0.2', SESSIONLOG_SCRUB_SECONDS: '3600' } })),
);
afterAll(() => stack.stop());

const run = (...args) => command(stack.dataDir, ...args);
const refsOf = (findings) => findings.map(({ session }) => session.ref).sort();

/** Five commits: two appends, a lease, the reset that ends it, and another append. */
async function fill(ref) {
  await append(stack, ref, [1, 2], { create: { labels: { app: 'chat' } } });
  await append(stack, ref, [3]);
  await call(stack, 'POST', `/v1/sessions/${ref}/lease`, { holder: 'runner' });
  await call(stack, 'POST', `/v1/sessions/${ref}/reset`, {});
  await append(stack, ref, [4], { durability: 'projected' });
}

async function deleteFromLog(ref, commit) {
  const [row] = await sql(stack, 'SELECT position FROM commits WHERE session_hash = $1 AND commit = $2', [
    hashOf(ref),
    commit,
  ]);
  await withStreams(stack, (streams) => streams.deleteMessage('SESSIONLOG_LOG_0', Number(row.position)));
}

it.each(['rebuild', 'repair'])(
  'finds every kind of edited row, names its session, and %s puts it right',
  async (remedy) => {
    const edits = {
      payload: 'UPDATE commits SET bytes = set_byte(bytes, length(bytes) - 2, 57) WHERE commit = 2 AND',
      column: 'UPDATE commits SET generation = 7 WHERE commit = 2 AND',
      position: 'UPDATE commits SET position = position + 1 WHERE commit = 2 AND',
      middle: 'DELETE FROM commits WHERE commit = 2 AND',
      end: 'DELETE FROM commits WHERE commit = 5 AND',
      owner: "UPDATE sessions SET owner_hash = 'someone-else' WHERE",
      name: "UPDATE sessions SET ref = 'renamed' WHERE",
      labels: "UPDATE sessions SET labels = '{}' WHERE",
      gone: 'DELETE FROM sessions WHERE',
      generation: "UPDATE generations SET reason = 'idle' WHERE",
      lease: 'DELETE FROM leases WHERE',
    };
    const refs = ['untouched', ...Object.keys(edits)];
    if (remedy === 'rebuild') await Promise.all(refs.map(fill));
    const answers = () =>
      Promise.all(
        ['', ...refs.flatMap((ref) => [`/${ref}/messages`, `/${ref}/generations`, `/${ref}/leases`])].map((path) =>
          call(stack, 'GET', `/v1/sessions${path}`),
        ),
      );
    const before = await answers();
    expect(await run('verify')).toMatchObject({ code: 0, ok: true, sessions: refs.length });

    await untilSurveyed(stack);
    for (const [ref, edit] of Object.entries(edits)) await sql(stack, `${edit} session_hash = $1`, [hashOf(ref)]);
    const { code, findings } = await run('verify');
    expect([code, refsOf(findings)]).toEqual([1, Object.keys(edits).sort()]);
    expect((await runCli(['verify'], { dataDir: stack.dataDir })).stdout).toContain(
      'Session "payload" of "me" in "local"',
    );

    expect(await run(remedy)).toMatchObject({ code: 0 });
    expect(await answers()).toEqual(before);
    expect(await run('verify')).toMatchObject({ code: 0 });
  },
);

it('raises no false alarm, and reads stay right, amid appends, prunes, erasures and a rebuild', async () => {
  const token = await stack.token({ tenant: 'brief', principal: 'ada', scope: 'read write admin' });
  const brief = { url: stack.url, connection: { token } };
  await call(brief, 'PUT', '/v1/admin/policy', { retention: { message_ttl_days: 0.3 / 86_400, prune_grace_hours: 0 } });
  await fill('steady');

  let busy = true;
  const repeat = async (step) => {
    for (let turn = 0; busy; turn++) await step(turn);
  };
  const load = Promise.all([
    repeat((turn) => append(brief, 'pruned', [turn])),
    repeat(async (turn) => {
      for (const value of [1, 2, 3]) await append(stack, 'erased', [value]);
      await call(stack, 'DELETE', `/v1/sessions/erased?forget=${turn % 2 === 0}`);
    }),
    repeat(async () => {
      const { status, body } = await call(stack, 'GET', '/v1/sessions/steady/messages');
      if (status === 503) expect(body.availability).toBe('unknown');
      else expect(body.messages.map(({ data }) => data)).toEqual([1, 2, 3, 4]);
    }),
  ]);
  const commands = (async () => {
    for (const name of ['verify', 'rebuild', 'verify']) expect(await run(name)).toMatchObject({ code: 0 });
  })();
  await Promise.all([load, commands.finally(() => (busy = false))]);
  const pruned = await sql(stack, "SELECT FROM sessions WHERE ref = 'pruned' AND removed_through > 0");
  expect(pruned).toHaveLength(1);
});

it('keeps the last copy of commits that the log lost, until repair has put them back', async () => {
  const holes = { first: 1, inner: 2, last: 5 };
  for (const ref of Object.keys(holes)) await fill(ref);
  await fill('later');
  await untilSurveyed(stack);
  for (const [ref, commit] of Object.entries(holes)) await deleteFromLog(ref, commit);

  const { findings } = await run('verify');
  expect([refsOf(findings), findings.map(({ kind }) => kind)]).toEqual([Object.keys(holes), ['lost', 'lost', 'lost']]);
  expect(await run('rebuild')).toMatchObject({ code: 1, stderr: expect.stringContaining('only copy') });

  expect(await run('repair')).toMatchObject({ code: 0, sessions: 3 });
  expect(await run('rebuild')).toMatchObject({ code: 0 });
  for (const ref of Object.keys(holes)) {
    await append(stack, ref, [5], { expected_seq: 4 });
    expect(await read(stack, ref)).toEqual([1, 2, 3, 4, 5]);
  }
});

it('rebuilds a projection whose tables were dropped', async () => {
  await fill('dropped');
  await eventually(() => sql(stack, 'DROP SCHEMA sessionlog CASCADE'));
  expect(await run('rebuild')).toMatchObject({ code: 0 });
  expect(await eventually(() => read(stack, 'dropped'))).toEqual([1, 2, 3, 4]);
});

it('names a session whose chain is broken on both sides', async () => {
  await fill('broken');
  await untilSurveyed(stack);
  await deleteFromLog('broken', 2);
  expect(await run('rebuild', '--force')).toMatchObject({ code: 0 });
  const broken = {
    code: 1,
    findings: [{ kind: 'broken', session: { tenant: 'local', principal: 'me', ref: 'broken' } }],
  };
  expect(await run('verify')).toMatchObject(broken);
  expect(await run('repair')).toMatchObject(broken);
  await append(stack, 'another', [1]);
});

it('does not take a mistyped folder for an empty deployment', async () => {
  expect(await command(tempDir(), 'verify')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('There is no data'),
  });
});

it('does not call an empty Postgres in agreement with the log', async () => {
  const own = await startStack();
  await ok((await new Tenant(own).user()).append('main', ['one']));
  await own.stop();
  rmSync(join(own.dataDir, 'postgres'), { recursive: true });
  const cli = (command: string) => runCli([command], { dataDir: own.dataDir });

  const { code, stdout } = await cli('verify');
  expect([code, stdout]).toEqual([
    1,
    expect.stringMatching(/Shard 0 has commits that Postgres lacks[^]*Postgres lacks 1 of/),
  ]);
  expect(await cli('repair')).toMatchObject({ code: 0 });
  expect(await cli('verify')).toMatchObject({ code: 0 });
});
