import { gzipSync } from 'node:zlib';
import { eventually } from '../../support';
import { jsonLines, newCaller } from './caller';

let client, run, write;
beforeEach(async () => ({ client, run, write } = await newCaller()));

async function imported(what) {
  const { code, stdout, stderr } = await run(`import ${what} --json`);
  const result = JSON.parse(stdout);
  return { ...result, code, stderr, refs: result.files.map(({ ref }) => ref) };
}

const sessions = async (filter = {}) => (await client.listSessions(filter)).sessions;
const pretty = (value) => JSON.stringify(value, null, 2);
const claude = (sessionId, content, more = {}) => ({
  type: 'user',
  sessionId,
  message: { role: 'user', content },
  ...more,
});
const copilot = (sessionId, content) => [
  { type: 'session.start', data: { sessionId } },
  { type: 'user.message', data: { content } },
];

it('shows the words of each format in messages, previews and search, and lists the newest first', async () => {
  const at = (year) => `${year}-03-01T10:00:00.000Z`;
  const gemini = (year) => [
    { id: 'q', type: 'user', content: [{ text: 'Ask' }] },
    { id: 'a', type: 'gemini', timestamp: at(year), content: 'A needle' },
  ];
  const answer = { type: 'assistant.message', timestamp: at(2023), data: { content: 'A needle' } };
  const opencode = (role, text) => ({
    info: { id: role, role, time: { created: Date.parse(at(2022)) } },
    parts: [{ type: 'step-start' }, { type: 'text', text }],
  });
  const lines = jsonLines({ sessionId: 'lines', projectHash: 'p' }, ...gemini(2025), gemini(2025)[1]);
  write('logs/a.jsonl.gz', gzipSync(lines));
  write('logs/b.json', pretty({ sessionId: 'whole', projectHash: 'p', messages: gemini(2024) }));
  write('logs/c/events.jsonl', jsonLines(...copilot('copilot', 'Ask'), answer));
  const messages = [opencode('user', 'Ask'), opencode('assistant', 'A needle')];
  write('logs/d.json', pretty({ info: { id: 'opencode' }, messages }));
  expect(await imported('logs')).toMatchObject({ code: 0, stderr: '', added: 11 });

  const refs = ['lines', 'whole', 'copilot', 'opencode'];
  expect(await sessions({ include: 'last_message' })).toMatchObject(
    refs.map((ref) => ({ ref, title: 'Ask', last_message: { role: 'assistant', text: 'A needle' } })),
  );
  for (const [index, ref] of refs.entries()) {
    const { messages } = await client.history(ref);
    expect(messages).toMatchObject([{ role: 'user' }, { role: 'assistant', time: at(2025 - index) }]);
  }
  await eventually(async () => expect((await client.search('needle')).hits.map(({ ref }) => ref)).toEqual(refs));
  expect((await run('export lines')).stdout).toBe(lines);
  expect((await run('export whole')).stdout).toBe(jsonLines(...gemini(2024)));
  expect((await run('tail whole -n 1')).stdout).toContain(`2  ${at(2024)}  message/assistant`);
});

it('names what it skips and what has no messages, and keeps broken lines only on request', async () => {
  write('logs/notes.txt', 'Hi');
  write('logs/settings.json', pretty({ role: 'admin' }));
  write('logs/torn.json', '{\n"messages": [');
  write('logs/metrics.jsonl', '1\n');
  write('logs/request.json', pretty({ system: 'Be brief', messages: [], history: [{ role: 'user' }] }));
  write('logs/torn.jsonl', '{"role":"user"}\n{"ro{"role":"user"}\n');

  const { code, stdout, stderr } = await run('import logs');
  expect([code, stderr]).toEqual([1, expect.stringMatching(/torn.jsonl:2: .*--keep-broken\n$/)]);
  expect(stdout.match(/\S+(?= is skipped: )/g)).toEqual(['logs/notes.txt', 'logs/settings.json', 'logs/torn.json']);
  expect(stdout).toContain('logs/metrics.jsonl -> metrics (jsonl): 1 added, 0 skipped, no messages\n');
  expect(stdout).toContain('-> request (json): 1 added, 0 skipped; not stored: system, messages\n');

  expect(await imported('logs --keep-broken')).toMatchObject({
    code: 0,
    files: [
      { messages: 0, not_stored: [] },
      { not_stored: ['system', 'messages'] },
      { added: 2, messages: 1, unreadable_lines: [2] },
    ],
    skipped_files: { length: 3 },
  });
  expect((await client.read('torn')).events[1]).toMatchObject({ type: 'unreadable', data: '{"ro{"role":"user"}' });
  expect(await imported('logs/torn.json')).toMatchObject({ code: 1, failed: 1 });
});

it('finds conversations with one name again when they have grown, have moved, or the first is gone', async () => {
  const files = { a: [0, 1, 1], b: [0, 2, 1], c: [0, 2, 2], d: [3] };
  for (const [name, values] of Object.entries(files)) write(`old/${name}/log.jsonl`, jsonLines(...values));
  const { refs } = await imported('old');
  expect(new Set(refs).size).toBe(4);

  for (const [name, values] of Object.entries(files)) write(`new/${name}/log.jsonl`, jsonLines(...values, name));
  expect(await imported('new/d new/c new/b new/a')).toMatchObject({ stderr: '', added: 4, refs: refs.toReversed() });
  for (const [index, [name, values]] of Object.entries(files).entries())
    expect((await client.read(refs[index])).events.map(({ data }) => data)).toEqual([...values, name]);

  await client.erase(refs[1]);
  expect(await imported('new/b')).toMatchObject({ added: 0, stderr: expect.stringContaining('was erased') });
  await client.erase('log', { forget: true });
  expect(await imported('new/c new/d')).toMatchObject({ code: 0, added: 0, refs: refs.slice(2) });
});

it('does not continue a session with another file because nothing is left to compare', async () => {
  write('a/log.jsonl', jsonLines('system', { role: 'user', content: 'Secret' }));
  write('b/log.jsonl', jsonLines('system', 'other', 'more'));
  await imported('a');
  await client.redact('log', [1, 2]);
  await client.patchSession('log', { title: null });

  expect(await imported('b a')).toMatchObject({
    added: 0,
    files: [{ error: expect.stringContaining('give --ref') }, { ref: 'log', error: null }],
  });
  expect(await client.getSession('log')).toMatchObject({ last_seq: 2, title: null });
});

it('brings no redacted line back in a second session when its file is rewritten or moved', async () => {
  const talk = (...words) => jsonLines(...words.map((content) => claude('talk', content)));
  write('old/talk.jsonl', talk('Hi', 'Secret', 'Rewound'));
  write('old/log.jsonl', jsonLines('Hi', 'Secret', 'Rewound'));
  write('old/notes.jsonl', jsonLines('Hi', 'Secret'));
  await imported('old');
  for (const ref of ['talk', 'log', 'notes']) await client.redact(ref, [2]);

  write('old/talk.jsonl', talk('Hi', 'Secret', 'Again'));
  write('old/log.jsonl', jsonLines('Hi', 'Secret', 'Again'));
  write('new/log.jsonl', jsonLines('Another conversation'));
  write('new/notes.jsonl', jsonLines('Hi', 'Secret, or something else', 'More'));
  const refused = { error: expect.stringContaining('would bring back what was redacted') };
  expect(await imported('old new')).toMatchObject({
    added: 1,
    files: [refused, { error: null }, refused, { ref: expect.stringMatching(/^log~/), added: 1 }, refused],
  });
});

it('does not bring back under a new ref what release 0.1.0 imported and was then removed', async () => {
  const list = [{ role: 'user' }, { role: 'assistant', content: 'Secret' }];
  write('logs/a/events.jsonl', jsonLines(...copilot('known', 'Hi')));
  await imported('logs');
  await client.append('events', [{ type: 'session.start', data: copilot('erased')[0] }]);
  await client.erase('events');
  await client.append('list', [{ type: 'entry', data: list }]);
  await client.redact('list', [1]);

  write('logs/a/events.jsonl', jsonLines(...copilot('known', 'Hi'), { type: 'abort' }));
  write('logs/b/events.jsonl', jsonLines(...copilot('erased', 'Secret')));
  write('logs/list.json', jsonLines(list));
  const refused = { error: expect.stringContaining('release 0.1.0 may have made it') };
  expect(await imported('logs')).toMatchObject({ added: 1, files: [{ ref: 'known', added: 1 }, refused, refused] });
});

it('makes sub-agents children, wherever their files lie and whichever comes first', async () => {
  const side = jsonLines(claude('main', 'Help', { isSidechain: true }));
  const codex = (id, more = {}) => jsonLines({ type: 'session_meta', payload: { id, ...more } });
  const gemini = (sessionId, ...rest) => jsonLines({ sessionId, projectHash: 'p' }, ...rest);
  write('first/agent-1.jsonl', side);
  write('logs/main/subagents/workflows/w/agent-2.jsonl', side);
  write('logs/main.jsonl', jsonLines(claude('main', 'Lead')));
  write('logs/1.jsonl', codex('grandchild', { parent_thread_id: 'child' }));
  write('logs/2.jsonl', codex('child', { parent_thread_id: 'root' }));
  write('logs/3.jsonl', codex('root'));
  write('logs/4.jsonl', gemini('called'));
  write('logs/5.jsonl', gemini('caller', { id: 'a', type: 'gemini', toolCalls: [{ agentId: 'called' }] }));
  write('logs/6.jsonl', codex('own-parent', { parent_thread_id: 'own-parent' }));

  expect(await imported('first --dry-run')).toMatchObject({ code: 0, added: 1 });
  expect(await sessions()).toEqual([]);
  expect(await imported('first')).toMatchObject({ code: 0, added: 1 });
  expect(await imported('logs')).toMatchObject({ code: 0, stderr: '', added: 9 });
  expect(Object.fromEntries((await sessions()).map(({ ref, parent }) => [ref, parent]))).toEqual({
    main: null,
    'main/subagents/agent-1.jsonl': 'main',
    'main/subagents/workflows/w/agent-2.jsonl': 'main',
    root: null,
    child: 'root',
    grandchild: 'child',
    caller: null,
    called: 'caller',
    'own-parent': null,
  });
  expect(await client.getSession('main')).toMatchObject({ title: 'Lead', last_seq: 1, reset: { mode: 'none' } });

  await client.erase('main', { cascade: true });
  write('late/agent-3.jsonl', side);
  expect(await imported('late')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('parent "main" was erased'),
  });
});

it('leaves what release 0.1.0 imported under its ref', async () => {
  const stored = (ref, ...values) =>
    client.append(
      ref,
      values.map((data) => ({ type: 'entry', data })),
    );
  const side = (content) => claude('main', content, { isSidechain: true });
  const meta = (id) => ({ type: 'session_meta', payload: { id } });
  const list = [{ role: 'user' }, { role: 'assistant' }];
  await stored('events', ...copilot('monday', 'One'));
  await stored('main', side('First'));
  await stored('origin', meta('origin'));
  await stored('list', list);
  write('logs/a/events.jsonl', jsonLines(...copilot('monday', 'One'), { type: 'abort' }));
  write('logs/b/events.jsonl', jsonLines(...copilot('tuesday', 'Two')));
  write('logs/c/agent-1.jsonl', jsonLines(side('First')));
  write('logs/c/agent-2.jsonl', jsonLines(side('Second')));
  write('logs/c/main.jsonl', jsonLines(claude('main', 'Lead')));
  write('logs/list.json', jsonLines(list));
  write('logs/rollout-fork.jsonl', jsonLines(meta('origin'), meta('fork')));

  const { refs, added } = await imported('logs');
  const apart = expect.stringMatching(/^main~[0-9a-f]{8}$/);
  expect(refs).toEqual(['events', 'tuesday', 'main', 'main/subagents/agent-2.jsonl', apart, 'list', 'fork']);
  expect(added).toBe(7);
  expect((await client.getSession(refs[3])).parent).toBe(refs[4]);
  expect((await client.getSession('events')).title).toBe('One');
  expect(await imported('logs')).toMatchObject({ code: 0, stderr: '', added: 0, refs });
});

it("follows the agent's title but not over a user's, and a file that is rewritten as it grows", async () => {
  const file = (sessionId, summary, ...messages) => pretty({ sessionId, projectHash: 'p', summary, messages });
  const [question, answer] = [
    { id: 'q', type: 'user', content: 'Ask' },
    { id: 'a', type: 'gemini', content: 'Done' },
  ];
  for (const ref of ['kept', 'named']) write(`logs/${ref}.json`, file(ref, undefined, question));
  await imported('logs');
  await client.patchSession('kept', { title: 'Mine' });

  for (const ref of ['kept', 'named']) write(`logs/${ref}.json`, file(ref, 'Theirs', { ...question, n: 1 }, answer));
  write('logs/other.json', file('kept', 'Other', { ...question, content: 'The same ids' }));
  expect(await imported('logs')).toMatchObject({
    refs: ['kept', 'named', expect.stringMatching(/^kept~/)],
    added: 3,
    stderr: expect.stringContaining('1 message changed'),
  });
  expect((await sessions()).map(({ title }) => title).sort()).toEqual(['Mine', 'Other', 'Theirs']);
});

it("takes OpenCode's storage and export for one session, and fails for a session with a damaged piece", async () => {
  const part = { type: 'text', text: 'Hi' };
  const message = { info: { role: 'user', id: 'msg_1' }, parts: [part] };
  write('logs/export.json', pretty({ info: { id: 'ses_a' }, messages: [message] }));
  for (const id of ['ses_a', 'ses_b']) write(`logs/session/p/${id}.json`, pretty({ id }));
  write('logs/message/ses_a/msg_1.json', pretty({ id: 'msg_1', role: 'user' }));
  write('logs/part/msg_1/prt_1.json', pretty(part));
  write('logs/message/ses_b/msg_2.json', '{"id":');

  const { stderr, ...result } = await imported('logs');
  expect(result).toMatchObject({ code: 1, added: 1, skipped: 1, failed: 1 });
  expect(stderr).toMatch(/^[^\n]*msg_2.json cannot be read[^\n]*\n$/);
});
