import { SessionlogClient } from '#client';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { eventually, sharedStack } from '../../support';
import { blocksOf, closeTerminals, followInNewTenant, ROOT } from '../../support/manual';

afterEach(closeTerminals);

// The Python example is run by libs/python/tests/client/test_package.py.
it('the README', async () => {
  const readme = await followInNewTenant('README.md');

  const first = await readme.next();
  expect(first).toContain('"first_seq":1');
  expect(first).toContain('"type":"message","role":"user","data":{"content": "Hi"}}]');
  expect(await readme.next()).toBe('1 user Where to?\n2 assistant Try Lisbon.\nretained\n');
  expect(await readme.next()).toContain('\n{"role": "user", "content": "From a file", "n": 1.10}\n');
  expect(await readme.next()).toContain('{"reset":{"mode":"none"}}');
  expect(readme.stepsLeft()).toEqual([]);
}, 120_000);

it('"A chat app" quotes the example, which test/e2e/chat-app runs in a browser', () => {
  const bare = (code) => code.replace(/[\s;]/g, '');
  const quotes = blocksOf(readFileSync(join(ROOT, 'docs/guides/chat-app.md'), 'utf8')).filter(
    ({ language }) => language === 'ts',
  );
  expect(quotes).toHaveLength(5);

  for (const { code } of quotes) {
    const [, file, quoted] = /^\/\/ (\S+)\n(.*)/s.exec(code);
    let rest = bare(readFileSync(join(ROOT, 'examples/chat', file), 'utf8'));
    for (const part of quoted.split('// …').map(bare)) {
      expect(rest).toContain(part);
      rest = rest.slice(rest.indexOf(part) + part.length);
    }
  }
});

it('"An agent runner"', async () => {
  const guide = await followInNewTenant('docs/guides/agent-runner.md');
  const log = new SessionlogClient({ url: guide.url, token: guide.token });
  const counting = (epoch) =>
    eventually(async () =>
      expect(await log.readDraft('agent')).toMatchObject({ epoch, chunks: expect.arrayContaining(['1 ']) }),
    );
  const lastMessage = async () => (await log.history('agent')).messages.at(-1);

  await guide.next();

  const stopped = guide.startNext();
  await counting(2);
  await guide.next();
  expect(await stopped.finished()).toMatch(/\nanswered\n$/);
  expect(await lastMessage()).toMatchObject({ role: 'assistant', data: { content: expect.stringMatching(/^1 /) } });

  const interrupted = stopped.again();
  await counting(3);
  await guide.next();
  expect(await interrupted.finished()).toMatch(/\ntaken over: user_turn\n$/);
  expect((await lastMessage()).data.content).toBe('No, count to 2');

  const killed = stopped.again();
  await counting(4);
  expect(await guide.run('node runner.mjs')).toBe('another runner is answering\n');
  await killed.interrupt();
  await eventually(async () => (await log.listLeases('agent')).leases[0].reason === 'expired');
  const { leases } = JSON.parse(await guide.next());
  expect(leases.map(({ reason }) => reason)).toEqual(['expired', 'user_turn', 'stopped', 'released']);
  expect(guide.stepsLeft()).toEqual([]);
}, 120_000);

it('"A worker"', async () => {
  const guide = await followInNewTenant('docs/guides/worker.md');
  const log = new SessionlogClient({ url: guide.url, token: guide.token });
  const copied = () => guide.run('find copy -type f | sort | xargs -r cat');
  const printed = (terminal, text) => eventually(() => expect(terminal.output()).toBe(text));

  const first = guide.startNext();
  await guide.next();
  await printed(first, 'event\nevent\n');
  expect(await copied()).toMatch(/^.*hunter2.*\n.*Please forget that.*\n$/);

  await first.interrupt();
  await guide.next();
  const second = first.again();
  await printed(second, 'redacted\n');
  expect(await copied()).toBe('{"role":"user","content":"Please forget that"}\n');
  expect(JSON.parse(await guide.next()).consumers).toMatchObject([{ name: 'copy', state: 'active' }]);
  expect(guide.stepsLeft()).toEqual([]);

  await log.erase('support');
  await eventually(async () => expect(await copied()).toBe(''));
  await log.erase('support', { forget: true });
  await eventually(() => expect(second.output()).toContain('forgotten'));
  expect(await guide.run('ls copy')).toBe('');
}, 120_000);

it('"Erasing a person"', async () => {
  const guide = await followInNewTenant('docs/guides/erasing-a-person.md');
  const token = await sharedStack().token({ tenant: guide.tenant, principal: 'alice' });
  const alice = new SessionlogClient({ url: guide.url, token });

  await guide.next();
  await guide.next();
  await guide.next();
  expect(readFileSync(join(guide.cwd, 'alice.ndjson'), 'utf8')).toContain('I live at 1 Example Street');
  expect((await alice.listSessions()).sessions).toHaveLength(2);

  await guide.next();
  await eventually(() => expect(alice.listSessions()).rejects.toMatchObject({ code: 'UNAUTHENTICATED' }));

  await guide.next();
  expect(await guide.next()).toContain('{"erased":1,"held":0}');
  await guide.next();

  const audit = await guide.next();
  const erasures = JSON.parse(audit).entries.filter(({ action }) => action === 'admin.principal.erase');
  expect(erasures).toMatchObject(Array(2).fill({ actor: 'ops', outcome: 'ok' }));
  expect(audit).not.toContain('Example Street');
  expect(guide.stepsLeft()).toEqual([]);
}, 120_000);
