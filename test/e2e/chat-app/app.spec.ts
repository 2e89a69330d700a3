import { SessionlogClient } from '#client';
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { eventually, freePort, newTenant, sharedStack } from '../../support';
import { describeInBrowser } from '../../support/browser';
import { newDataDir } from '../../support/servers';
import { button, see, useBrowser } from '../dashboard/visit';
import { appFile, startApp } from './app-server';

const PIXEL = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg==';
const FILES = [
  { name: 'pixel.png', mimeType: 'image/png', buffer: Buffer.from(PIXEL, 'base64') },
  { name: 'notes.html', mimeType: 'text/html', buffer: Buffer.from('<b>Notes</b>') },
];
/** Long enough that the answer is still running however slow the machine is. */
const ENDLESS = 'Count to 5000';

const messages = (page) => page.getByRole('article');
const texts = (page) => page.locator('article .content').allTextContents();
const shows = (page, expected) => eventually(async () => expect(await texts(page)).toEqual(expected));
const chats = (page) => page.getByRole('navigation', { name: 'Chats' }).getByRole('link');
const titles = (page, expected) =>
  eventually(async () => expect(await chats(page).locator('strong').allTextContents()).toEqual(expected));
const idle = (page) => page.locator('[role=log][aria-busy=false]').waitFor();
const reply = (words, turn) => expect.stringContaining(`You wrote ${words} word(s) in turn ${turn}.`);
const pathOf = (page) => new URL(page.url()).pathname;

async function send(page, text) {
  await page.getByRole('textbox', { name: 'Message' }).fill(text);
  await button(page, 'Send').click();
}

async function ask(page, text) {
  await idle(page);
  const before = await messages(page).count();
  await send(page, text);
  await messages(page)
    .nth(before + 1)
    .waitFor();
  await idle(page);
}

/** Waits until the answer has counted past `least`, each number once, and gives the last. */
async function countsPast(page, least) {
  const numbers = await eventually(async () => {
    const shown = (await messages(page).nth(1).locator('.text').textContent()).split(' ');
    return shown.length > least && shown;
  });
  expect(numbers).toEqual(numbers.map((_, index) => String(index + 1)));
  expect(await messages(page).count()).toBe(2);
  return numbers.length;
}

async function confirm(page, opener, verb, text?) {
  await opener.click();
  const dialog = page.getByRole('dialog');
  if (text !== undefined) await dialog.getByRole('textbox').fill(text);
  await button(dialog, verb).click();
  await dialog.waitFor({ state: 'detached' });
}

async function download(page, link) {
  const [file] = await Promise.all([page.waitForEvent('download'), page.getByRole('link', { name: link }).click()]);
  return readFile(await file.path(), 'utf8');
}

describeInBrowser('the chat app', () => {
  const visit = useBrowser();
  let app, settings, log;

  async function signIn(name, path = '/') {
    const page = await visit(app.url + path);
    await button(page, `Continue as ${name}`).click();
    await idle(page);
    return page;
  }
  async function secondTab(page) {
    const tab = await page.context().newPage();
    await tab.goto(page.url());
    return tab;
  }
  async function restart(signal = 'SIGKILL', more = {}) {
    await app.stop(signal);
    app = await startApp('dist/server/main.js', { ...settings, ...more });
  }

  // The first test also installs and builds the app for the others.
  it('starts with one command, with a sessionlog of its own and a model that is labelled as scripted', async () => {
    app = await startApp('start.mjs', { PORT: '0', CHAT_DATA_DIR: await newDataDir() }, 280_000);
    try {
      const page = await signIn('Alice');
      await see(page, 'Scripted model, not an AI');
      await ask(page, '<b>Hello</b>');
      await shows(page, ['<b>Hello</b>', reply(1, 1)]);
    } finally {
      expect(await app.stop()).toBe(0);
    }
    await promisify(execFile)('npm', ['run', 'typecheck'], { cwd: appFile('.') });
  }, 400_000);

  describe('on a sessionlog that is running', () => {
    beforeAll(async () => {
      const [stack, tenant] = [sharedStack(), newTenant()];
      const token = (scope) => stack.token({ tenant, principal: 'chat-server', scope });
      settings = {
        PORT: String(await freePort()),
        SESSIONLOG_URL: stack.url,
        SESSIONLOG_TOKEN: await token('read write delegate'),
        SESSIONLOG_ADMIN_TOKEN: await token('admin'),
        CHAT_LEASE_SECONDS: '3',
      };
      log = new SessionlogClient({
        url: stack.url,
        token: await token('read write delegate admin'),
        principal: 'alice',
      });
      app = await startApp('dist/server/main.js', settings);
    });
    afterEach(() => Promise.all(['alice', 'bob'].map((user) => log.admin.erasePrincipal(user))));
    afterAll(() => app.stop());

    it("lists, pages, searches, renames and deletes, and keeps a user's chats from the other", async () => {
      const older = Array.from({ length: 21 }, (_, index) => `Older ${index}`);
      for (const text of older) {
        const data = { format: 2, role: 'user', parts: [{ type: 'text', text }] };
        await log.append(`chat/${text}`, { type: 'message', role: 'user', id: 'q', data });
      }
      older.reverse();
      const alice = await signIn('Alice');
      await ask(alice, 'A café in Lisbon');
      await titles(alice, ['A café in Lisbon', ...older.slice(0, 19)]);
      await see(chats(alice).first(), 'You wrote 4 word(s)');
      await confirm(alice, button(alice, 'Rename chat'), 'Rename', 'Summer');
      await alice.getByRole('heading', { name: 'Summer' }).waitFor();
      const path = pathOf(alice);

      await restart();
      await alice.goto(app.url);
      await button(alice, 'Show more').click();
      await titles(alice, ['Summer', ...older]);
      await alice.getByRole('searchbox').fill('cafe');
      await titles(alice, ['Summer']);
      expect(await alice.locator('mark').textContent()).toBe('café');
      await chats(alice).click();
      await shows(alice, ['A café in Lisbon', reply(4, 1)]);

      const bob = await signIn('Bob', path);
      await see(bob, 'No chats yet.');
      expect(await texts(bob)).toEqual([]);
      await bob.getByRole('searchbox').fill('cafe');
      await see(bob, 'Nothing found.');
      await ask(bob, 'Mine');
      await shows(bob, ['Mine', reply(1, 1)]);
      await confirm(bob, button(bob, 'Delete chat'), 'Delete');
      expect((await fetch(`${app.url}/api/chat`)).status).toBe(401);
      expect((await alice.request.get(`${app.url}/api/chat`)).headers()['cache-control']).toBe('no-store');

      await alice.reload();
      await shows(alice, ['A café in Lisbon', reply(4, 1)]);
      await confirm(alice, button(alice, 'Delete chat'), 'Delete');
      await titles(alice, older.slice(0, 20));
    }, 120_000);

    it('streams through a reload and into a second tab, which was too late to send and can stop it', async () => {
      const page = await signIn('Alice');
      const tab = await secondTab(page);
      await idle(tab);
      let delayed;
      await tab.route('**/api/chat', (route) => (delayed = route), { times: 1 });
      await send(tab, 'Too late');
      await tab.getByRole('textbox').fill('Typed since');
      await send(page, ENDLESS);
      const before = await countsPast(page, 3);
      await (await eventually(() => delayed)).continue();
      await see(tab, 'An answer is still being written.');
      expect(await tab.getByRole('textbox').inputValue()).toBe('Too late\nTyped since');
      await page.reload();
      await countsPast(page, before + 3);
      const seen = await countsPast(tab, before + 3);
      await button(tab, 'Stop').click();
      for (const each of [page, tab]) await see(each, 'Stopped');
      await tab.getByRole('alert').waitFor({ state: 'detached' });
      const kept = await texts(page);
      await shows(tab, kept);
      await countsPast(page, seen - 1);

      await restart();
      await ask(tab, 'Thanks');
      await shows(page, [...kept, 'Thanks', reply(1, 2)]);
    }, 120_000);

    it.each(['SIGKILL', 'SIGTERM'])(
      'keeps the answer that a %s of the server cuts, and goes on without a reload',
      async (signal) => {
        const page = await signIn('Alice');
        await send(page, ENDLESS);
        await countsPast(page, 5);
        await eventually(async () =>
          JSON.stringify(await log.readDraft(pathOf(page).replace('/chats', 'chat'))).includes('" 5"'),
        );
        await restart(signal);
        await page.getByText('Interrupted', { exact: true }).waitFor();
        await countsPast(page, 4);
        await ask(page, 'Go on');
        await shows(page, [ENDLESS, expect.stringMatching(/^1 2 3 4 5.*Interrupted$/), 'Go on', reply(2, 2)]);
        expect(await page.getByRole('alert').count()).toBe(0);
      },
      120_000,
    );

    it('gives a message back that the server could not take', async () => {
      const page = await signIn('Alice');
      await app.stop();
      await send(page, 'Do not lose this');
      await see(page, 'The server cannot be reached.');
      await eventually(async () => (await page.getByRole('textbox').inputValue()) === 'Do not lose this');
      await restart();
      await shows(page, []);
      await button(page, 'Send').click();
      await shows(page, ['Do not lose this', reply(4, 1)]);
    }, 120_000);

    it('attaches files, and edits, regenerates and branches', async () => {
      const page = await signIn('Alice');
      const attached = expect.stringMatching(/turn 1\. You attached pixel.png and notes.html\.$/);
      await page.locator('input[type=file]').setInputFiles(FILES);
      await see(page, 'notes.html');
      await ask(page, 'Look');
      await ask(page, 'Second one');
      const original = pathOf(page);
      const lastAnswer = async () => (await log.history(original.replace('/chats', 'chat'))).messages.at(-1).id;
      const replaced = await lastAnswer();
      await button(messages(page).nth(3), 'Regenerate').click();
      await eventually(async () => (await lastAnswer()) !== replaced);
      await shows(page, [' notes.htmlLook', attached, 'Second one', reply(2, 2)]);

      await button(messages(page).nth(1), 'Branch from here').click();
      await shows(page, [' notes.htmlLook', attached]);
      await confirm(page, button(page, 'Edit'), 'Save and send', 'Look at these');
      await shows(page, [' notes.htmlLook at these', attached]);
      await idle(page);

      await restart();
      await page.reload();
      await shows(page, [' notes.htmlLook at these', reply(3, 1)]);
      await titles(page, ['Look at these', 'Look']);
      await eventually(
        async () => (await page.getByAltText('pixel.png').evaluate((image) => image.naturalWidth)) === 1,
      );
      expect(await download(page, /^notes.html$/)).toBe('<b>Notes</b>');
      const file = app.url + (await page.getByAltText('pixel.png').getAttribute('src'));
      expect((await (await signIn('Bob')).request.get(file)).status()).toBe(404);
      await page.goto(app.url + original);
      await shows(page, [' notes.htmlLook', attached, 'Second one', reply(2, 2)]);
    }, 120_000);

    it('asks before it runs a tool, and takes the answer after a restart', async () => {
      const page = await signIn('Alice');
      await ask(page, 'Book a table for 4');
      await restart();
      const tab = await secondTab(page);
      await button(tab, 'Approve').click();
      const booked = [
        'Book a table for 4',
        'I can book that, if you agree.A table for 4 at 20:00Booked: table 14Your table is booked. Enjoy!',
      ];
      for (const each of [page, tab]) await shows(each, booked);

      await ask(tab, 'Book a table for 2');
      await button(tab, 'Deny').click();
      await see(tab, 'Denied');
      await tab.reload();
      await shows(tab, [
        ...booked,
        'Book a table for 2',
        'I can book that, if you agree.A table for 2 at 20:00DeniedI have not booked anything.',
      ]);
    }, 120_000);

    it('shares a frozen copy, removes a message from it too, and revokes the link', async () => {
      const page = await signIn('Alice');
      await page.locator('input[type=file]').setInputFiles(FILES[0]);
      await see(page, 'pixel.png');
      await ask(page, 'It is hunter2');
      await page.getByRole('heading', { name: 'It is hunter2' }).waitFor();
      await confirm(page, button(page, 'Rename chat'), 'Rename');
      await button(page, 'Share chat').click();
      await button(page, 'Create a link').click();
      const link = await page.getByRole('textbox', { name: 'Link' }).inputValue();
      await button(page, 'Close').click();
      await ask(page, 'Later');

      await restart();
      const visitor = await visit(link);
      await shows(visitor, ['It is hunter2', reply(3, 1)]);
      await eventually(
        async () => (await visitor.getByAltText('pixel.png').evaluate((image) => image.naturalWidth)) === 1,
      );
      await confirm(page, button(messages(page).first(), 'Remove'), 'Remove');
      await shows(page, ['This message was removed.', reply(3, 1), 'Later', reply(1, 2)]);
      await titles(page, ['Untitled chat']);
      await visitor.reload();
      await shows(visitor, ['This message was removed.', reply(3, 1)]);
      expect(
        (await visitor.content()) + (await page.content()) + (await download(page, 'Export my data')),
      ).not.toContain('hunter2');

      await button(page, 'Share chat').click();
      await button(page, 'Revoke').click();
      await button(page, 'Revoke').waitFor({ state: 'detached' });
      await eventually(async () => {
        await visitor.reload();
        return /revoked/.test(await visitor.locator('[role=alert], article').first().textContent());
      });
    }, 120_000);

    it("exports and deletes one user's account, and says so if a hold keeps a chat", async () => {
      const [alice, bob] = [await signIn('Alice'), await signIn('Bob')];
      await Promise.all([ask(alice, 'From Alice'), ask(bob, 'From Bob')]);
      await restart();
      const exported = (await download(alice, 'Export my data'))
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line));
      const said = exported.filter(({ type }) => type === 'message').map(({ data }) => data.parts.at(-1).text);
      expect(said).toEqual(['From Alice', reply(2, 1)]);

      await log.admin.placeHold(exported[0].ref, { principal: 'alice', reason: 'Case 1' });
      await button(alice, 'Delete my account').click();
      await button(alice, 'Delete').click();
      await see(alice, '1 of your chats could not be deleted');
      await log.admin.liftHold(exported[0].ref, { principal: 'alice' });
      await button(alice, 'Delete').click();
      await button(alice, 'Continue as Alice').click();
      await see(alice, 'No chats yet.');
      expect(await log.admin.getPrincipal('alice')).toMatchObject({ sessions: 0 });
      await bob.reload();
      await shows(bob, ['From Bob', reply(2, 1)]);
    }, 120_000);

    it('talks to the provider that its settings name', async () => {
      const requests = [];
      const provider = createServer(async (request, response) => {
        requests.push({ url: request.url, key: request.headers.authorization, body: await json(request) });
        const choices = [{ delta: { content: 'From the provider.' }, finish_reason: 'stop' }];
        response
          .setHeader('content-type', 'text/event-stream')
          .end(`data: ${JSON.stringify({ choices })}\n\ndata: [DONE]\n\n`);
      });
      await once(provider.listen(0, '127.0.0.1'), 'listening');
      try {
        const CHAT_BASE_URL = `http://127.0.0.1:${provider.address().port}/v1`;
        await restart('SIGTERM', { CHAT_BASE_URL, CHAT_MODEL: 'mock-1', CHAT_API_KEY: 'key' });
        const page = await signIn('Alice');
        await ask(page, 'Hi');
        await shows(page, ['Hi', 'From the provider.']);
        expect(await page.locator('.model').textContent()).toBe('mock-1');
        const body = { model: 'mock-1', messages: [{ role: 'system' }, { role: 'user', content: 'Hi' }] };
        expect(requests).toMatchObject([{ url: '/v1/chat/completions', key: 'Bearer key', body }]);
      } finally {
        provider.close().closeAllConnections();
      }
    }, 120_000);
  });
});
