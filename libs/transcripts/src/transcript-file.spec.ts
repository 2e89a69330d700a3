import sqlite from 'node-sqlite3-wasm';
import { mkdirSync, mkdtempSync, readdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, relative } from 'node:path';
import { gzipSync } from 'node:zlib';
import { findTranscripts, openSources, readTranscript, surveyTranscript } from '.';

let folder;
beforeEach(() => (folder = mkdtempSync(join(tmpdir(), 'transcripts-'))));
afterEach(() => rmSync(folder, { recursive: true }));

const lines = (...values) => values.map((value) => `${JSON.stringify(value)}\n`).join('');
const pretty = (value) => JSON.stringify(value, null, 2);

function write(name, content) {
  mkdirSync(dirname(join(folder, name)), { recursive: true });
  writeFileSync(join(folder, name), content);
}

async function readAll(name, options?) {
  const all = [];
  for (const source of await openSources(join(folder, name), options)) {
    const transcript = await surveyTranscript(source);
    const [texts, fields] = [[], []];
    for await (const line of readTranscript(transcript)) {
      texts.push(line.text);
      fields.push(line.fields);
    }
    all.push({ ...transcript, title: transcript.titles.at(-1), texts, fields });
  }
  return all;
}

async function read(name, content, options?) {
  write(name, content);
  return (await readAll(name, options))[0];
}

const TIME = '2025-03-01T10:00:00.000Z';
const TIME_MS = Date.parse(TIME);
const message = (role, id, more = {}) => ({ type: 'message', role, id, ...more });

describe('Gemini CLI', () => {
  const header = { sessionId: 'g', projectHash: 'p', startTime: TIME };
  const question = { id: 'q', type: 'user', timestamp: TIME, content: [{ text: 'Any tests?' }] };
  const answer = { id: 'a', type: 'gemini', content: 'Looking' };

  it('has each message once, however often it is written', async () => {
    const file = lines(
      header,
      question,
      answer,
      { $set: { lastUpdated: TIME, summary: 'Tests' } },
      { ...answer, toolCalls: [{ id: 'c', agentId: 'helper' }] },
      { ...answer, content: 'Looking again' },
      { id: 'r', type: 'user', content: [{ functionResponse: { id: 'c' } }] },
      { id: 'i', type: 'info', content: 'Update available' },
      { $rewindTo: 'r' },
    );
    const transcript = await read('session.jsonl', file);
    expect(transcript).toMatchObject({ format: 'gemini-cli', ref: 'g', title: 'Tests', children: ['helper'] });
    expect(transcript.fields).toEqual([
      { type: 'entry', time: TIME },
      message('user', 'q', { time: TIME }),
      message('assistant', 'a'),
      { type: '$set', time: TIME },
      { type: 'message.update', id: 'a' },
      message('assistant', 'a'),
      message('toolResult', 'r'),
      { type: 'info', id: 'i' },
      { type: '$rewindTo' },
    ]);
  });

  it.each([header, { sessionId: 'g' }])('reads a whole file that begins with %j', async (head) => {
    const transcript = await read('session.json', pretty({ ...head, messages: [question, answer] }));
    expect(transcript).toMatchObject({ format: 'gemini-cli', ref: 'g', title: 'Any tests?', editsInPlace: true });
    expect(transcript.fields).toEqual([message('user', 'q', { time: TIME }), message('assistant', 'a')]);
  });

  it("finds a sub-agent's parent in the name of its folder", async () => {
    const file = lines({ ...header, kind: 'subagent' });
    expect(await read('chats/main/g.jsonl', file)).toMatchObject({ ref: 'g', parent: 'main' });
    expect(await read('elsewhere/g.jsonl', file)).toMatchObject({ ref: 'g', parent: undefined });
  });

  it('does not let the log of prompts take the ref of a session', async () => {
    const file = pretty([{ sessionId: 'g', messageId: 0, type: 'user', message: 'Hi' }]);
    expect(await read('logs.json', file)).toMatchObject({ format: 'json', ref: 'logs', messages: 0 });
  });
});

it('reads Copilot CLI, and knows what release 0.1.0 called the file', async () => {
  const file = lines(
    { type: 'session.start', data: { sessionId: 's' } },
    { type: 'system.message', data: { content: 'Be brief' } },
    { type: 'user.message', id: 'q', timestamp: TIME, data: { content: 'Hi' } },
    { type: 'assistant.message', id: 'a', data: { content: 'Hello' } },
  );
  const transcript = await read('s/events.jsonl', file);
  expect(transcript).toMatchObject({ format: 'copilot-cli', ref: 's', title: 'Hi', former: { ref: 'events' } });
  expect(transcript.fields.slice(1)).toEqual([
    { type: 'system.message' },
    message('user', 'q', { time: TIME }),
    message('assistant', 'a'),
  ]);
});

describe('OpenCode', () => {
  const info = { id: 'ses_b', parentID: 'ses_a', title: `Child session - ${TIME}` };
  const part = (id, text, more = {}) => ({ type: 'text', text, ...more, id, sessionID: 'ses_b', messageID: 'msg_1' });
  const question = {
    info: { role: 'user', time: { created: TIME_MS }, id: 'msg_1', sessionID: 'ses_b' },
    parts: [part('prt_1', 'Read a file', { synthetic: true }), part('prt_2', 'Why?')],
  };
  const answer = (time) => ({ info: { role: 'assistant', time, id: 'msg_2', sessionID: 'ses_b' }, parts: [] });
  const messages = [question, answer({ created: TIME_MS })];
  const expected = {
    format: 'opencode',
    ref: 'ses_b',
    parent: 'ses_a',
    title: 'Why?',
    source: { beside: ['info'] },
    texts: messages.map((one) => JSON.stringify(one)),
    fields: [message('user', 'msg_1', { time: TIME }), message('assistant', 'msg_2', { time: TIME })],
  };

  it('reads an export', async () => {
    expect(await read('export.json', pretty({ info, messages }))).toMatchObject(expected);
    const named = pretty({ info: { ...info, title: 'Reasons' }, messages });
    expect(await read('export.json', named)).toMatchObject({ title: 'Reasons' });
  });

  it('lets an answer wait that is still being written', async () => {
    const file = (time) => pretty({ info, messages: [question, answer(time)] });
    expect(await read('export.json', file({ created: Date.now() }))).toMatchObject({ lines: 1 });
    expect(await read('export.json', file({ created: Date.now(), completed: Date.now() }))).toMatchObject({ lines: 2 });
    const queued = pretty({ info, messages: [question, answer({ created: Date.now() }), question] });
    expect(await read('export.json', queued)).toMatchObject({ lines: 1 });
  });

  it('puts a session together from its files', async () => {
    write('session/project/ses_b.json', pretty(info));
    for (const one of messages) write(`message/ses_b/${one.info.id}.json`, pretty(one.info));
    for (const one of question.parts) write(`part/msg_1/${one.id}.json`, pretty(one));
    expect(await findTranscripts(folder)).toEqual({ files: [join(folder, 'session/project/ses_b.json')], skipped: [] });
    expect(await readAll('session/project/ses_b.json')).toMatchObject([expected]);

    write('part/msg_1/prt_2.json', '{"type":');
    await expect(readAll('session/project/ses_b.json')).rejects.toThrow('prt_2.json cannot be read');
  });

  it('reads a database that is open, with what is only in its write-ahead log, and leaves it alone', async () => {
    const database = new sqlite.Database(join(folder, 'opencode.db'));
    database.exec(`PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL;
      CREATE TABLE session (id, parent_id, title, time_created);
      CREATE TABLE message (id, session_id, time_created, data);
      CREATE TABLE part (id, message_id, session_id, data);
      CREATE TABLE session_v2 (id, parent_id, title, time_created);
      CREATE TABLE session_message (id, session_id, type, seq, data);
      INSERT INTO session VALUES ('ses_a', NULL, 'Stale', 1), ('ses_b', 'ses_a', '${info.title}', 2);
      INSERT INTO session_v2 VALUES ('ses_a', NULL, NULL, 1);
      INSERT INTO session_message VALUES ('m3', 'ses_a', 'idle', 3, '{}'), ('m1', 'ses_a', 'user', 1, '{"text":"Go"}'),
        ('m2', 'ses_a', 'assistant', 2, '{"content":[],"time":{"created":${TIME_MS}}}')`);
    for (const { id, sessionID, ...data } of messages.map((one) => one.info).reverse())
      database.run('INSERT INTO message VALUES (?, ?, 1, ?)', [id, sessionID, JSON.stringify(data)]);
    for (const { id, messageID, sessionID, ...data } of question.parts.toReversed())
      database.run('INSERT INTO part VALUES (?, ?, ?, ?)', [id, messageID, sessionID, JSON.stringify(data)]);
    const before = readdirSync(folder);
    expect(before).toContain('opencode.db-wal');

    const fields = [message('user', 'm1'), message('assistant', 'm2', { time: TIME }), { type: 'idle', id: 'm3' }];
    expect(await readAll('opencode.db')).toMatchObject([{ ref: 'ses_a', title: 'Go', fields }, expected]);
    expect(readdirSync(folder)).toEqual(before);
    database.close();
  });

  it.each([
    ['', 'no table of sessions'],
    ['Not a database, though it is named like one', 'not a database'],
  ])('refuses the database %j', (content, reason) => expect(read('opencode.db', content)).rejects.toThrow(reason));
});

describe('a whole JSON file', () => {
  const items = ['{"role":"user","n":2512292042121000001,"f":1.10,"s":"a ] \\" , \\u00e9"}', '[[],{}]', '"x"', 'null'];
  const list = `[\r\n  ${items.join(' ,\r\n  ').replace('"n":', '"n" :\t')}\r\n]`;

  it.each([
    ['an array', list],
    ['messages', `{"before":[1,{"messages":[2]}],"messages":${list},"after":[3]}`],
    ['the last of two lists with one name', `{"history":[1],"history":${list}}`],
    ['a byte-order mark', `\ufeff${list}\n\n`],
    ['UTF-16', Buffer.from(`\ufeff${list}`, 'utf16le')],
    ['JSON Lines under that name', items.join('\n')],
  ])('gives the items, with their tokens as written, for %s', async (_, content) => {
    expect(await read('chat.json', content)).toMatchObject({ ref: 'chat', texts: items, messages: 1 });
  });

  it('is one item if it has no list', async () => {
    expect((await read('one.json', '{\n "a": [1, 2]\n}')).texts).toEqual(['{"a":[1,2]}']);
    expect((await read('one.json', '{"a": [1, 2]}\n')).texts).toEqual(['{"a": [1, 2]}']);
  });

  it('on one line was one event for release 0.1.0, and still is under another name', async () => {
    expect(await read('two.json', '[1, 2]\n')).toMatchObject({ lines: 2, former: { ref: 'two', lines: 1 } });
    expect((await read('two.jsonl', '[1, 2]\n')).texts).toEqual(['[1, 2]']);
  });

  it.each([
    ['[\n1,\n2 3]', 3, 'not one JSON value'],
    [`[\n1,\n${'['.repeat(129)}${']'.repeat(129)}]`, 3, 'deeper than 128'],
  ])('names the line of a fault (%#)', async (content, line, reason) => {
    await expect(read('bad.json', content)).rejects.toMatchObject({ line, message: expect.stringContaining(reason) });
  });
});

describe('a compressed file', () => {
  const texts = ['{"role":"user","content":"Hi"}', '{"role":"assistant","content":"Hello, hello, hello, hello"}'];
  // Those lines, through `zstd`.
  const zstd = Buffer.from(
    'KLUv/QRY9QEAJAN7InJvbGUiOiJ1c2VyIiwiY29udGVudCI6IkhpIn0KYXNzaXN0YW50ZWxsbywgaCJ9CgMAKp45Sp6FppyxyUm0',
    'base64',
  );
  const gzip = gzipSync(`${texts.join('\n')}\n`);

  it.each([
    ['chat.jsonl.gz', gzip],
    ['chat.jsonl.zst', zstd],
  ])('%s is read as the file in it, whole or not at all', async (name, bytes) => {
    expect(await read(name, bytes)).toMatchObject({ ref: 'chat', texts });
    expect((await read(name, Buffer.concat([bytes, bytes]))).texts).toEqual([...texts, ...texts]);
    await expect(read(name, bytes.subarray(0, -9))).rejects.toThrow('cannot be decompressed');
    await expect(read(name, texts.join('\n'))).rejects.toThrow('cannot be decompressed');
  });

  it('has the ref that release 0.1.0 gave it before it was compressed', async () => {
    const file = gzipSync(lines({ type: 'session.start', data: { sessionId: 's' } }));
    expect(await read('events.jsonl.gz', file)).toMatchObject({ ref: 's', former: { ref: 'events' } });
  });

  it('may be a whole JSON file', async () => {
    expect(await read('chat.json.gz', gzipSync(`[${texts.join()}]`))).toMatchObject({ ref: 'chat', texts });
  });
});

it('keeps broken lines on request, even one that is torn inside a character', async () => {
  const torn = Buffer.concat([Buffer.from('{"a":"é').subarray(0, -1), Buffer.from('{"b":1}\n')]);
  const file = Buffer.concat([torn, Buffer.from('{"type":"session","id":"p"}\n\0\0\n{"a":\n{"half":')]);
  const transcript = await read('log.jsonl', file, { keepBroken: true });
  expect(transcript).toMatchObject({ ref: 'p', unreadable: [1, 3, 4], unfinishedLine: 5, firstReplacement: null });
  expect(transcript.fields.map(({ type }) => type)).toEqual(['unreadable', 'session', 'unreadable', 'unreadable']);
  expect(JSON.parse(transcript.texts[0])).toBe('{"a":"\ufffd{"b":1}');

  const latin1 = Buffer.from('1\n"café"\n', 'latin1');
  expect(await read('log.jsonl', latin1, { keepBroken: true })).toMatchObject({ firstReplacement: 2 });
});

describe('a title', () => {
  const says = (content, more = {}) => ({ type: 'user', sessionId: 's', message: { role: 'user', content }, ...more });
  const codexSays = (text) => ({
    type: 'response_item',
    payload: { type: 'message', role: 'user', content: [{ text }] },
  });
  const codexEvent = (payload) => ({ type: 'event_msg', payload });
  const codex = [{ type: 'session_meta' }, codexSays('Rules'), codexEvent({ type: 'user_message', message: 'Fix it' })];

  it.each([
    [[says('Fix\n  it\0'), says('Later')], 'Fix it'],
    [[says('Notice', { isMeta: true }), says('<command-name>/clear</command-name>'), says('/help'), says('Go')], 'Go'],
    [[says('/etc/hosts is wrong')], '/etc/hosts is wrong'],
    [[says('😀'.repeat(100))], '😀'.repeat(100)],
    [[says('😀'.repeat(101))], `${'😀'.repeat(99)}…`],
    [[says('Half \ud83d')], 'Half \ufffd'],
    [[says('Go'), { type: 'ai-title', aiTitle: 'Old' }, { type: 'ai-title', aiTitle: 'New' }], 'New'],
    [[says('Go'), { type: 'custom-title', customTitle: 'Mine' }, { type: 'summary', summary: 'Theirs' }], 'Mine'],
    [[says('Go'), { type: 'ai-title', aiTitle: 'x'.repeat(1025) }], `${'x'.repeat(1023)}…`],
    [codex, 'Fix it'],
    [[...codex, codexEvent({ type: 'thread_name_updated', thread_name: 'Mine' })], 'Mine'],
    [[{ type: 'session' }, { type: 'session_info', name: 'Mine' }], 'Mine'],
    [[{ role: 'system', content: 'Be brief' }], undefined],
  ])('is taken from the lines (%#)', async (values, title) => {
    expect((await read('s.jsonl', lines(...values))).title).toBe(title);
  });
});

it.each([
  [{ timestamp: '2025-03-01T11:00:00.123456+01:00' }, '2025-03-01T11:00:00.123456+01:00'],
  [{ timestamp: '2025-03-01 11:00:00+0100' }, '2025-03-01T11:00:00+01:00'],
  [{ time: TIME_MS }, TIME],
  [{ created_at: TIME_MS / 1000 }, TIME],
  [{ timestamp: '2025-02-30T10:00:00Z' }, undefined],
  [{ timestamp: '2025-03-01T24:00:00Z' }, undefined],
  [{ timestamp: '2025-03-01 10:00:00' }, undefined],
  [{ time: 12.5 }, undefined],
  [{ time: 1e300 }, undefined],
])('takes the time of %j', async (line, time) => {
  expect((await read('log.jsonl', lines(line))).fields[0].time).toBe(time);
});

it('accounts for everything in a folder', async () => {
  const files = ['a.JSONL', 'b.ndjson.gz', 'c.json', 'opencode.db', 'session-1.jsonl', 'sub/d.jsonl.zst'];
  const others = ['._a.jsonl', 'notes.txt', 'session-1.json'];
  for (const name of [...files, ...others, 'opencode.db-wal']) write(name, '');
  for (let n = 0; n <= 20; n++) write(`z-cache/${n}`, '');
  symlinkSync(folder, join(folder, 'z-loop'));

  const found = await findTranscripts(folder);
  expect(found.files.map((path) => relative(folder, path))).toEqual(files);
  expect(found.skipped.map(({ path }) => relative(folder, path))).toEqual([...others, 'z-cache', 'z-loop']);
});
