import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { text } from 'node:stream/consumers';
import { SessionlogClient } from '#client';
import { CLI, eventually, runCli, sharedStack, startCli } from '../../support';
import { jsonLines, newCaller } from './caller';

let client, run, options;
beforeEach(async () => ({ client, run, options } = await newCaller()));

const notes = (...values) => values.map((data) => ({ type: 'note', data }));
const seqs = (stdout) => stdout.match(/^\d+/gm).map(Number);

describe('append', () => {
  it('takes events as they are, and other lines as data', async () => {
    const lines = ['{"type":"tick","system":true,"data":1.10}', '{"role":"user"}', '{"type":"a","data":1,"more":2}'];
    expect(JSON.parse((await run('append main --json', lines.join('\n'))).stdout)).toMatchObject({ last_seq: 3 });
    await run('append main --role tool', lines[0]);
    expect((await client.read('main', { raw: true })).events).toMatchObject([
      { type: 'tick', system: true, raw: '1.10' },
      { type: 'message', role: 'user', raw: lines[1] },
      { type: 'a', raw: lines[2] },
      { type: 'message', role: 'tool', raw: lines[0] },
    ]);
  });

  it.each([
    ['append main', '1\nHello\n3\n', /stdin:2: .*before that: 1 event/, 1],
    ['append main', '{"type":"","data":1}\n', /stdin:1: "type"/, 0],
    ['append main --expected-seq 4', '1\n', /expected_seq.*before that: 0 events/, 0],
    ['append main', '\n', /no events/, 0],
  ])('says where it stopped: %s < %j', async (command, stdin, message, stored) => {
    expect(await run(command, stdin)).toEqual({ code: 1, stdout: '', stderr: expect.stringMatching(message) });
    expect((await client.read('main')).events).toHaveLength(stored);
  });

  it('ends at a refusal, though more input may come', async () => {
    const env = { ...process.env, ...options.env };
    const child = spawn(process.execPath, [CLI, 'append', 'main', '--expected-seq', '4'], { env });
    const stderr = text(child.stderr);
    child.stdin.write('1\n');
    await eventually(() => child.exitCode === 1).finally(() => child.stdin.end());
    expect(await stderr).toMatch(/^sessionlog: expected_seq is 4.*0 events\.\n$/);
  });
});

describe('export', () => {
  it('gives a line for each event of every generation', async () => {
    await client.append('main', { type: 'note', raw: '{\r\n"a":\n"x\\ny"}' });
    await client.reset('main');
    await client.append('main', notes(2));
    expect(await run('export main')).toEqual({ code: 0, stdout: '{ "a": "x\\ny"}\n2\n', stderr: '' });
  });

  it("exits 3 for another principal's ref", async () => {
    await client.append('main', notes(1), { principal: 'bob' });
    expect(await run('export main')).toEqual({
      code: 3,
      stdout: '',
      stderr: expect.stringContaining('no such session'),
    });
  });

  it('ends quietly when its reader has seen enough', async () => {
    await client.append('main', notes(...Array(1_000).fill('x'.repeat(2_000))));
    const { child, exited } = startCli(['export', 'main'], options);
    child.stdout.once('data', () => child.stdout.destroy());
    expect(await exited).toMatchObject({ code: 0, stderr: '' });
  });
});

describe('tail', () => {
  it('prints the last events, and keeps control characters off the terminal', async () => {
    await client.append('main', [...notes(1, 2), { type: '\u001b[2J', raw: '["\u009b", 1.10]' }]);
    const { stdout } = await run('tail main -n 2');
    expect(seqs(stdout)).toEqual([2, 3]);
    expect(stdout).toContain('\\u001b[2J  ["\\u009b", 1.10]\n');
    expect((await run('tail main -n 1 --json')).stdout).toMatch(/^\{"seq":3,.*"data":\["\u009b", 1\.10\]\}\n$/);
  });

  it('judges only the current generation, however many pages it has', async () => {
    await client.append('main', notes('erased'));
    await client.erase('main');
    await client.append('main', notes(...Array(501).keys()));
    const { code, stdout, stderr } = await run('tail main');
    expect([code, seqs(stdout).length, stderr]).toEqual([0, 501, '']);
  });

  it('follows a session from before it exists, and across a reset', async () => {
    const tail = startCli(['tail', 'main', '-f'], options);
    await eventually(() => tail.stderr().includes('Waiting'));
    await client.append('main', notes('a'));
    await tail.printed(/"a"/);
    await client.reset('main');
    await client.append('main', notes('b'));
    await tail.printed(/"b"/);
    const { stdout, stderr } = await tail.stop();
    expect([seqs(stdout), stderr]).toEqual([[1, 2], expect.stringContaining('Generation 2 began (manual)')]);
  });
});

it('ls lists and filters', async () => {
  for (const ref of ['a_1', 'ab', 'a_2']) await client.append(ref, notes(1), { durability: 'projected' });
  expect((await run('ls --prefix a_')).stdout).toMatch(/^ +EVENTS.*\n +1 +1 +retained .* a_2\n.* a_1\n$/);
  expect(JSON.parse((await run('ls --json --limit 1')).stdout)).toMatchObject({
    sessions: [{ ref: 'a_2' }],
    has_more: true,
  });
});

it('ls takes every label that is given', async () => {
  await client.putSession('both', { labels: { app: 'chat', env: 'test' } });
  await client.putSession('one', { labels: { env: 'test' } });
  const { sessions } = JSON.parse((await run('ls --label app:chat --label env:test --json')).stdout);
  expect(sessions).toMatchObject([{ ref: 'both' }]);
});

describe('without a URL and a token', () => {
  it('uses the data directory', async () => {
    const { dataDir, connection } = sharedStack();
    const ref = randomUUID();
    await runCli(['append', ref], { dataDir, stdin: jsonLines('local') });
    const { url, token } = connection;
    expect((await new SessionlogClient({ url, token }).read(ref)).events).toMatchObject([{ data: 'local' }]);
  });

  it('sends the local token to no other URL', async () => {
    const { dataDir, url } = sharedStack();
    const result = await runCli(['ls'], { dataDir, env: { SESSIONLOG_URL: `${url}/elsewhere` } });
    expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining('set SESSIONLOG_TOKEN') });
  });

  it('says so when nothing is running', async () => {
    expect(await runCli(['ls'], { cwd: options.cwd })).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('sessionlog up'),
    });
  });
});
