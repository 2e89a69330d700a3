import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { SessionlogClient } from '#client';
import { digest, limits } from '#domain';
import { eventually, runCli, sharedStack, tempDir } from '../../support';
import { ok, refusal, sessionPath, sql, Tenant, type User } from '../../support/api';
import { placesOf, searched } from '../../support/feed';
import { range } from '../retention/shorthand';

let tenant: Tenant, alice: User;
const found = async (q: string, query = {}) => placesOf(await searched(alice, q, query));
const cli = (...args: string[]) =>
  runCli(args, { env: { SESSIONLOG_URL: tenant.stack.url, SESSIONLOG_TOKEN: alice.token } });

beforeEach(async () => {
  tenant = new Tenant();
  alice = await tenant.user('alice');
});

it('finds titles and messages of all generations, newest first', async () => {
  await ok(alice.append('trip', [{ type: 'message', role: 'user', data: { content: 'A café in Lisbon?' } }]));
  await ok(alice.reset('trip'));
  await ok(alice.append('trip', [{ type: 'tool', data: 'Lisbon' }, 'LISBON']));
  await ok(alice.patch(sessionPath('trip'), { title: 'To Lisbon' }));
  expect(await found('lisbon')).toEqual(['trip', 'trip#3', 'trip#1']);

  const [{ at }] = (await ok(alice.read('trip', { generation: 1 }))).events;
  const hit = { principal: 'alice', ref: 'trip', title: 'To Lisbon', seq: 1, role: 'user', at };
  const page = {
    hits: [
      {
        ...hit,
        snippet: 'A café in Lisbon?',
        matches: [
          [2, 6],
          [10, 16],
        ],
      },
    ],
    ...{ next_cursor: null, has_more: false, stale: false },
  };
  expect(await searched(alice, 'Lisbon CAFE')).toEqual(page);
  expect(await alice.nats('search', { q: 'Lisbon CAFE' })).toEqual({ ok: true, data: page });

  await ok(alice.patch(sessionPath('trip'), { title: 'To Porto' }));
  expect([await found('lisbon'), await found('porto')]).toEqual([['trip#3', 'trip#1'], ['trip']]);
  await ok(alice.patch(sessionPath('trip'), { title: null }));
  expect(await found('porto')).toEqual([]);
});

it('takes words, phrases and prefixes, in any script', async () => {
  const texts = [
    'red green blue',
    'green red',
    '東京都の天気を教えてください',
    'Straße ΟΔΌΣ Привет',
    'สวัสดีครับ',
    "it's a/b",
  ];
  await ok(alice.append('main', texts));
  const cases = {
    ...{ 'red green': [2, 1], '"red green"': [1], '"green red': [2], 'gre*': [2, 1], gre: [], '"red gr*"': [1] },
    ...{ 'red yellow': [], 天気: [3], 東京: [3], 京都: [3], 天: [3], '天気 東京': [3], 大阪: [] },
    ...{ 'strasse οδος ПРИВЕТ': [4], ครับ: [5], "it's": [6], '!red & (blue:*': [1] },
    ...{ '': [], ' *"': [], "'; --\0\\": [] },
  };
  for (const [q, seqs] of Object.entries(cases))
    expect([q, await found(q)]).toEqual([q, seqs.map((seq) => `main#${seq}`)]);
});

it('is not stopped by NUL, a lone surrogate or megabytes of text', async () => {
  const distinct = range(1, 400_000).map((number) => `w${number}`);
  const upToTheLimit = `${'a '.repeat(limits.indexedChars / 2 - 3)}inside outside`;
  const odd = { type: 'message', role: 'a\0', id: '\ud800', data: 'nul\0byte lone\ud800half' };
  await ok(alice.append('main', [odd, distinct.join(' '), 'x'.repeat(1_000_000), upToTheLimit, 'last']));
  const queries = ['byte half', '"w7 w8"', 'xxx*', '"a inside"', 'last', 'outside', '"inside a"'];
  expect(await Promise.all(queries.map((q) => found(q)))).toEqual([
    ...range(1, 5).map((seq) => [`main#${seq}`]),
    [],
    [],
  ]);
});

it('pages through a rare word and a common one, and narrows by ref, prefix and label', async () => {
  await ok(alice.append('chat/1', ['rare common'], { create: { labels: { app: 'a:b' } } }));
  for (const ref of ['chat/2', 'other']) await ok(alice.append(ref, [...Array(699).fill('common'), 'rare common']));
  const all = async (q: string, limit: number) => {
    const places = [];
    for (let page; page?.has_more !== false; places.push(...placesOf(page)))
      page = await searched(alice, q, { limit, after: page?.next_cursor });
    return places;
  };
  expect(await all('rare', 1)).toEqual(['other#700', 'chat/2#700', 'chat/1#1']);
  expect(new Set(await all('common', 500)).size).toBe(1401);
  expect(await found('rare', { ref: 'other' })).toEqual(['other#700']);
  expect(await found('rare', { prefix: 'chat/' })).toEqual(['chat/2#700', 'chat/1#1']);
  expect(await found('common', { label: 'app:a:b' })).toEqual(['chat/1#1']);
  for (const query of [{}, { q: 'a', after: 'x' }, { q: 'a', label: 'app' }])
    expect((await refusal(alice.get('/v1/search', query))).code).toBe('INVALID_REQUEST');
});

it("keeps to the caller's sessions, and an admin's to its tenant", async () => {
  const [bob, admin] = [await tenant.user('bob'), await tenant.admin()];
  await ok((await new Tenant().user('alice')).append('foreign', ['word']));
  await ok(alice.append('mine', ['word']));
  await ok(bob.append('his', ['word']));
  expect(await found('word')).toEqual(['mine#1']);
  expect(placesOf(await searched(admin, 'word', {}, '/v1/admin/search'))).toEqual(['his#1', 'mine#1']);

  const log = new SessionlogClient({ url: tenant.stack.url, token: admin.token as string });
  expect(placesOf(await log.admin.search('word', { principal: 'bob' }))).toEqual(['his#1']);
  expect(placesOf(await log.admin.search('word', { ref: 'mine' }))).toEqual(['mine#1']);
  const { entries } = await eventually(() => log.admin.audit({ action: 'admin.search', principal: 'bob' }));
  expect(entries).toMatchObject([{ actor: 'root', outcome: 'ok' }]);
});

it('destroys the text when the policy turns search off, and indexes it again when on', async () => {
  const admin = await tenant.admin();
  const indexed = 'SELECT FROM message_texts WHERE tenant_hash = $1 AND (text IS NOT NULL OR length(words) > 0)';
  await ok(alice.append('main', ['word before'], { create: { title: 'word' } }));
  expect(await found('word')).toHaveLength(2);

  await ok(admin.put('/v1/admin/policy', { search: false }));
  await ok(alice.append('main', ['word meanwhile']));
  expect((await refusal(alice.get('/v1/search', { q: 'word' }))).detail).toMatch(/turned off/);
  await eventually(async () => expect(await sql(sharedStack(), indexed, [digest(tenant.name)])).toEqual([]));
  const { sessions } = await ok(alice.list({ include: 'last_message' }));
  expect(sessions).toMatchObject([{ last_message: { text: 'word meanwhile' } }]);

  await ok(admin.put('/v1/admin/policy', { search: null }));
  expect(await found('word')).toEqual(['main#2', 'main#1', 'main']);
});

it('finds the words of each imported format, from the command line', async () => {
  const content = (type = 'text') => [{ type, text: 'the needle\u001b[2J\nhere' }];
  const files = {
    pi: [
      { type: 'session', id: 'pi', version: 3 },
      { type: 'message', message: { role: 'user', content: content() } },
    ],
    claude: [{ type: 'user', sessionId: 'claude', uuid: 'u', message: { role: 'user', content: content() } }],
    codex: [
      { type: 'session_meta', payload: { id: 'codex' } },
      { type: 'response_item', payload: { type: 'message', role: 'user', content: content('input_text') } },
    ],
    plain: [{ role: 'user', content: 'the needle' }],
  };
  const folder = tempDir();
  for (const [name, lines] of Object.entries(files))
    writeFileSync(join(folder, `${name}.jsonl`), lines.map((line) => `${JSON.stringify(line)}\n`).join(''));
  expect(await cli('import', folder)).toMatchObject({ code: 0 });
  // Each is found in its message, and in the title that was taken from that.
  const refs = Object.keys(files);
  const hits = refs.flatMap((ref) => [ref, `${ref}#${files[ref].length}`]);
  expect((await found('needle')).sort()).toEqual(hits.sort());

  const { stdout } = await cli('search', 'needle', 'here', '--limit', '2');
  expect(stdout).toMatch(
    /^\S+Z {2}\S+ {2}#\d user\n {4}the needle\\u001b\[2J here\n\S+Z {2}\S+ {2}title\n {4}the needle \[2J here\n$/,
  );
  expect(await cli('search', 'haystack')).toMatchObject({ code: 0, stdout: '', stderr: 'No hits\n' });
});
