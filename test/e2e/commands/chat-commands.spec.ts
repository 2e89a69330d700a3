import { once } from 'node:events';
import { SessionlogClient } from '#client';
import { eventually, runCli, sharedStack, startCli } from '../../support';
import { newCaller } from './caller';

let client, run, options;
beforeEach(async () => ({ client, run, options } = await newCaller()));

const notes = (...values) => values.map((data) => ({ type: 'note', data }));
const refsIn = async (command) => JSON.parse((await run(`${command} --json`)).stdout).sessions.map(({ ref }) => ref);

it('title renames and nothing else, and ls shows it without control characters', async () => {
  await client.putSession('main', { reset: { mode: 'none' } });
  await runCli(['title', 'main', 'Trip to \u001b[2JOslo'], options);
  expect((await client.getSession('main')).reset).toEqual({ mode: 'none' });
  await eventually(async () =>
    expect((await run('ls')).stdout).toMatch(/REF +TITLE\n.* main {2}Trip to \\u001b\[2JOslo\n$/),
  );
  await runCli(['title', 'main', ''], options);
  expect((await client.getSession('main')).title).toBeNull();
  expect(await run('title other Hi')).toMatchObject({ code: 1, stdout: '' });
});

it('fork copies, and ls finds forks, children and roots', async () => {
  await client.append('main', notes(1, 2, 3), { create: { title: 'Oslo' } });
  expect((await run('fork main copy --through-seq 2')).stdout).toBe('Copied 2 events of main to copy\n');
  expect((await client.getSession('copy')).title).toBe('Oslo');
  await client.append('child', notes(1), { create: { parent: 'main' }, durability: 'projected' });
  expect(await refsIn('ls --forked-from main')).toEqual(['copy']);
  expect(await refsIn('ls --parent main')).toEqual(['child']);
  expect((await refsIn('ls --roots')).sort()).toEqual(['copy', 'main']);
  await run('fork main untitled --title=');
  expect((await client.getSession('untitled')).title).toBeNull();
});

it('shares adds, lists and removes', async () => {
  await client.append('main', notes(1, 2));
  const token = (await run('shares add main --through-seq 1 --ttl 1h')).stdout.trim();
  const reader = new SessionlogClient({ url: sharedStack().url, token });
  expect((await reader.read('main')).events).toMatchObject([{ data: 1 }]);

  const [id] = (await run('shares list main')).stdout.split(' ');
  expect(await run(`shares remove main ${id}`)).toMatchObject({ code: 0 });
  await expect(reader.read('main')).rejects.toMatchObject({ code: 'PERMISSION_DENIED' });
  expect(await run('shares list main')).toMatchObject({ stdout: '', stderr: 'No shares\n' });
});

it('tail shows a draft as it grows, and stop ends the run with what it has', async () => {
  await client.putSession('main');
  const [text, json] = [[], ['--json']].map((more) => startCli(['tail', 'main', '--drafts', ...more], options));
  await client.withLease('main', { holder: 'runner' }, async ({ draft, append, signal }) => {
    for (const chunk of ['Hel', 'lo\n\u001b', { step: 1 }]) await draft.write(chunk);
    await Promise.all([text.printed(/step/), json.printed(/step/)]);
    const [stopped] = await Promise.all([run('stop main --grace 60'), once(signal, 'abort')]);
    expect(stopped.stdout).toBe('Asked the run in main to stop\n');
    await append(notes('Hello'));
  });
  await Promise.all([text.printed(/"Hello"/), json.printed(/"Hello"/)]);

  expect((await text.stop()).stdout).toMatch(/^… Hello\n… \\u001b\{"step":1\} \n1 .* "Hello"\n$/);
  const lines = (await json.stop()).stdout.trim().split('\n');
  expect(lines.map((line) => JSON.parse(line))).toMatchObject([
    { draft: { epoch: 1, first_index: 0, chunks: ['Hel', 'lo\n\u001b', { step: 1 }] } },
    { seq: 1 },
  ]);
  expect((await run('stop main')).stdout).toBe('main has no such run\n');
});

it('tail joins a character that comes in two frames', async () => {
  await client.putSession('halves');
  const tail = startCli(['tail', 'halves', '--drafts'], options);
  await client.withLease('halves', { holder: 'runner' }, async ({ draft }) => {
    await draft.write('one \ud83d');
    await tail.printed(/one/);
    await draft.write('\ude00 two');
    await tail.printed(/two/);
  });
  expect((await tail.stop()).stdout).toContain('one 😀 two');
});
