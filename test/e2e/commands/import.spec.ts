import { MAX_LINE_BYTES } from '#transcripts';
import { eventually } from '../../support';
import { jsonLines, newCaller } from './caller';

let client, run, write;
beforeEach(async () => ({ client, run, write } = await newCaller()));

const refs = async () => (await client.listSessions()).sessions.map(({ ref }) => ref).sort();
const numbered = (length) => jsonLines(...Array.from({ length }, (_, n) => ({ n })));

it('imports a folder of every format, and exports the same bytes', async () => {
  const user = { role: 'user', content: 'Hi' };
  const files = {
    'p-1': ['logs/pi.jsonl', jsonLines({ type: 'session', id: 'p-1' }, { type: 'message', id: 'm', message: user })],
    'c-1': ['logs/claude.jsonl', jsonLines({ type: 'summary' }, { type: 'user', sessionId: 'c-1', message: user })],
    'c-1/subagents/agent-a.jsonl': [
      'logs/c-1/subagents/agent-a.jsonl',
      jsonLines({ type: 'system', sessionId: 'c-1' }),
    ],
    'x-1': ['logs/codex.jsonl', jsonLines({ type: 'session_meta', payload: { id: 'x-1' } })],
    odd: ['logs/odd.ndjson', '{"type":"", "n" : 2512292042121000001,\r"f":1.10}\n"\\ud83d"\nnull\nnull\n'],
  };
  for (const [name, content] of Object.values(files)) write(name, content);
  write('logs/README.md', 'Not a transcript');

  const { code, stdout, stderr } = await run('import logs');
  expect([code, stderr, stdout]).toEqual([0, '', expect.stringContaining('5 files: 10 events added, 0 skipped\n')]);
  for (const [ref, [, content]] of Object.entries(files)) {
    expect(await run(`export ${ref}`)).toEqual({ code: 0, stdout: content, stderr: '' });
  }
  expect((await client.history('p-1')).messages).toMatchObject([{ seq: 2, role: 'user', id: 'm' }]);
  expect((await client.getSession('p-1')).reset).toEqual({ mode: 'none' });
});

it('adds only what a growing file has gained, and lets half a line wait', async () => {
  write('log.jsonl', '{"n":0}\n\n{"n":');
  expect(await run('import log.jsonl')).toMatchObject({ code: 0, stderr: expect.stringContaining('log.jsonl:3') });

  write('log.jsonl', Buffer.from(`\ufeff${numbered(1_500).replaceAll('\n', ' \r\n')}`, 'utf16le'));
  expect(JSON.parse((await run('import log.jsonl --dry-run --json')).stdout)).toMatchObject({ added: 1_499 });
  expect(JSON.parse((await run('import log.jsonl --json')).stdout)).toMatchObject({ added: 1_499, skipped: 1 });
  expect((await run('export log')).stdout).toBe(numbered(1_500));

  write('log.jsonl', numbered(2));
  expect(await run('import log.jsonl')).toMatchObject({ code: 0, stderr: expect.stringContaining('past the end') });
});

it('names each bad file and line, stores none of those files, and imports the rest', async () => {
  write('logs/broken.jsonl', '1\n\n{oops\n3\n');
  write('logs/deep.jsonl', `1\n${'['.repeat(129)}${']'.repeat(129)}\n`);
  write('logs/large.jsonl', `"${'x'.repeat(MAX_LINE_BYTES)}"\n`);
  write('logs/named.jsonl', jsonLines({ type: 'session', id: '..' }));
  write('logs/sound.jsonl', `${'['.repeat(128)}${']'.repeat(128)}\n`);

  const { code, stderr } = await run('import logs absent.jsonl');
  expect(code).toBe(1);
  expect(stderr.match(/(?<=^sessionlog: )\S+/gm)).toEqual([
    'logs/broken.jsonl:3:',
    'logs/deep.jsonl:2:',
    'logs/large.jsonl:1:',
    'logs/named.jsonl:',
    'absent.jsonl:',
  ]);
  await eventually(async () => expect(await refs()).toEqual(['sound']));
});

it('stores the longest line beside the longest tags', async () => {
  const tag = '\u0001'.repeat(255);
  const padding = MAX_LINE_BYTES - JSON.stringify({ role: tag, id: tag, text: '' }).length;
  const content = jsonLines(1, { role: tag, id: tag, text: 'x'.repeat(padding) }, 3);
  write('log.jsonl', content);
  expect(await run('import log.jsonl')).toMatchObject({ code: 0, stderr: '' });
  expect((await run('export log')).stdout === content).toBe(true);
});

it('sets the second of two different files with one ref apart, in a dry run too, but not under --ref', async () => {
  write('a/log.jsonl', '1\n2\n');
  write('b/log.jsonl', '1\n\n2.0\n3\n');
  for (const command of ['import a b --dry-run', 'import a b']) {
    const stderr = expect.stringMatching(
      /b\/log.jsonl:3: "log" holds another conversation, so this one is "log~4522ef9a"/,
    );
    expect(await run(command)).toMatchObject({ code: 0, stderr, stdout: expect.stringContaining('5 events') });
  }
  expect((await run('export log')).stdout).toBe('1\n2\n');
  expect((await run('export log~4522ef9a')).stdout).toBe('1\n2.0\n3\n');
  const stderr = expect.stringMatching(/b\/log.jsonl:3: .*differs/);
  expect(await run('import b --ref log')).toMatchObject({ code: 1, stderr });
  expect((await run('import a b --ref apart')).stderr).toContain('--ref takes one file');
  await run('import b/log.jsonl --ref apart --principal bob');
  expect((await run('export apart --principal bob')).stdout).toBe('1\n2.0\n3\n');
});

it('stores each line once when two imports race', async () => {
  write('log.jsonl', numbered(4_000));
  const results = await Promise.all([run('import log.jsonl --json'), run('import log.jsonl --json')]);
  expect(results.map(({ code }) => code)).toEqual([0, 0]);
  expect(results.reduce((sum, { stdout }) => sum + JSON.parse(stdout).added, 0)).toBe(4_000);
  expect((await run('export log')).stdout).toBe(numbered(4_000));
});

it('neither compares nor brings back lines that have aged out', async () => {
  write('log.jsonl', '1\n2\n');
  await run('import log.jsonl');
  // Hidden lines come back when the window is lifted, and pruned ones do not. No call says which they are yet.
  await eventually(async () => {
    await client.admin.putPolicy({ retention: { message_ttl_days: 0.000001, prune_grace_hours: 0 } });
    await eventually(async () => (await client.admin.stats()).sessions.aged_out === 1);
    const hiddenAt = new Date().toISOString();
    await eventually(async () => (await client.admin.stats()).last_sweep?.started_at > hiddenAt);
    await client.admin.putPolicy({ retention: null });
    const { availability } = await eventually(async () => {
      const page = await client.read('log');
      return page.retention.policy === 'never_prune' && page;
    });
    return availability === 'aged_out';
  });

  write('log.jsonl', '1\n2\n3\n');
  write('other/log.jsonl', '4\n5\n6\n');
  expect(await run('import other log.jsonl')).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/other\/log.jsonl -> log~\w+ \(jsonl\): 3 added/),
    stderr: expect.stringContaining('2 lines skipped unchecked'),
  });
  expect(await run('export log')).toEqual({
    code: 3,
    stdout: '3\n',
    stderr: expect.stringContaining('events 1 to 2 are gone'),
  });
});

it('refuses an erased session until it is forgotten', async () => {
  write('log.jsonl', '1\n');
  await run('import log.jsonl');
  await client.erase('log');
  expect(await run('import log.jsonl')).toMatchObject({ code: 1, stderr: expect.stringContaining('was erased') });
  await client.erase('log', { forget: true });
  expect((await run('import log.jsonl')).stdout).toContain('1 event added');
});
