import { eventually, sharedStack } from '../../support';
import { ok, User } from '../../support/api';
import { describeInBrowser } from '../../support/browser';
import { runCli } from '../../support/cli';
import { button, column, figure, say, see, sessionPath, tenant, useBrowser } from './visit';

describeInBrowser('the dashboard', () => {
  const visit = useBrowser();

  it('signs in from the link that up prints, and takes the token out of the address', async () => {
    const [link] = /http\S+#token=\S+/.exec(sharedStack().output());
    const page = await visit(link);
    await see(page, 'Projection lag');
    expect(page.url()).toBe(`${sharedStack().url}/admin/`);
    await page.reload();
    await see(page, 'Projection lag');
    expect(await page.evaluate(() => JSON.stringify(localStorage) + document.cookie)).toBe('{}');
  });

  it('opens a shared link after sign-in, lends the token to a new tab, and signs out of both', async () => {
    const { agent, adminToken } = await tenant();
    await agent.append('a%2Fb/../c', say('user', 'Shared'));
    const address = `${sharedStack().url}/admin${sessionPath('agent', 'a%2Fb/../c')}`;
    const page = await visit(address);
    await page.getByLabel('Token').fill(adminToken);
    await page.keyboard.press('Enter');
    await see(page, 'Shared');

    const tab = await page.context().newPage();
    await tab.goto(address);
    await see(tab, 'Shared');
    await button(tab, 'Sign out').click();
    await button(page, 'Sign in').waitFor();
  });

  it('says why a token does not work', async () => {
    const { token } = await tenant();
    await see(await visit(`${sharedStack().url}/admin/#token=a.b.c`), 'The token was refused');
    await see(await visit(`${sharedStack().url}/admin/#token=${await token('agent')}`), 'with the “admin” scope');
  });

  it('shows the use of the quota, and how far each consumer is behind', async () => {
    const { name, agent, token, link } = await tenant();
    await agent.append('main', [say('user', 'Hi'), say('assistant', 'Hello')], { durability: 'projected' });
    const worker = new User(sharedStack(), await token('worker', 'feed'));
    const { claim } = await ok(worker.post('/v1/feed/consumers/titles/claim', { worker: 'w1', ttl_seconds: 60 }));
    await ok(worker.post('/v1/feed/consumers/titles/commit', { claim, stuck: { error: 'No model', attempts: 3 } }));
    await runCli(['quota', name, '1000000'], { dataDir: sharedStack().dataDir });
    const page = await visit(link());

    const consumers = page.getByRole('region', { name: 'Feed consumers' });
    await see(consumers, 'After 3 attempts: No model');
    await eventually(async () => {
      await button(page, 'Refresh').click();
      expect(await consumers.locator('td').allInnerTexts()).toEqual(expect.arrayContaining(['Stuck', '2']));
      expect(await page.getByRole('meter').getAttribute('max')).toBe('1000000');
    });
  });

  it("charts one tenant's activity, and no other's", async () => {
    const [{ agent, as, link }, other] = await Promise.all([tenant(), tenant()]);
    await other.agent.append('foreign', say('user', 'Hi'));
    await agent.append('one', [say('user', 'Hi'), say('assistant', 'Hello')]);
    await (await as('second')).append('two', say('user', 'Hi'), { durability: 'projected' });
    const page = await visit(link());

    await see(page.getByRole('region', { name: 'Events' }), '3 events in this period');
    expect(await figure(page, 'Sessions')).toBe('2');
    expect(await column(page, 1)).toEqual(['agent', 'second']);
    await page.getByRole('link', { name: /^Retained/ }).click();
    await eventually(async () => expect(await column(page, 1)).toEqual(['two', 'one']));
  });

  it('searches, filters and pages the sessions by keyboard, with links that can be shared', async () => {
    const { agent, link } = await tenant();
    const refs = Array.from({ length: 52 }, (_, index) => `chat-${index}`);
    await Promise.all(refs.map((ref) => agent.append(ref, say('user', 'Hi'))));
    await agent.append('job', say('user', 'Hi'), { create: { labels: { app: 'cron' } } });
    const page = await visit(link('/sessions'));
    await see(page, '50 sessions on this page');

    await page.keyboard.press('/');
    await page.keyboard.type('chat-');
    await page.keyboard.press('Enter');
    await page.getByRole('link', { name: 'job' }).waitFor({ state: 'detached' });
    const first = await column(page, 1);
    await button(page, 'Older').press('Enter');
    await see(page, '2 sessions on this page');
    await page.reload();
    await see(page, '2 sessions on this page');
    expect([...first, ...(await column(page, 1))].sort()).toEqual(refs.sort());
    await button(page, 'Newer').press('Enter');
    await eventually(async () => expect(await column(page, 1)).toEqual(first));

    await page.goto(link('/sessions?label=app:cron'));
    await eventually(async () => expect(await column(page, 1)).toEqual(['job']));
    await page.getByLabel('Legal hold').selectOption('On hold');
    await see(page, 'No session matches');
  });

  it('shows loading, error and empty states in each view', async () => {
    const { link } = await tenant();
    const page = await visit(link('/nowhere'));
    await see(page, 'There is no such page');
    const emptyStates = {
      '/': 'No sessions yet',
      '/sessions': 'No sessions yet',
      [sessionPath('agent', 'none')]: 'No such session',
      '/policy': 'You see what a change would affect',
      '/people?principal=nobody': 'No session is stored',
      '/audit?ref=other': 'No entry matches',
    };
    for (const [path, empty] of Object.entries(emptyStates)) {
      let fail;
      const failed = new Promise((resolve) => (fail = resolve));
      await page.route(/\/v1\/(?!token$)/, (route) =>
        failed.then(() => route.fulfill({ status: 404, body: 'A proxy’s page' })),
      );
      await page.goto(link(path));
      await page.getByRole('status', { name: 'Loading' }).waitFor();
      fail();
      await see(page.getByRole('alert'), 'HTTP 404');
      await page.unrouteAll({ behavior: 'wait' });
      await button(page, 'Try again').click();
      await see(page, empty);
    }
  });

  it("follows the system's theme until another is chosen", async () => {
    const page = await visit((await tenant()).link(), { colorScheme: 'dark' });
    const red = async () =>
      parseInt((await page.evaluate(() => getComputedStyle(document.body).backgroundColor)).slice(4));
    expect(await red()).toBeLessThan(64);
    await button(page, 'Light').click();
    await page.reload();
    expect(await red()).toBeGreaterThan(192);
  });

  it('shows markup as text in every view, under a strict Content-Security-Policy', async () => {
    const markup = (where) => `<img src=x class=injected><b class=injected>${where}</b>`;
    const { as, admin, link } = await tenant();
    const [principal, ref] = [markup('principal'), markup('ref')];
    const agent = await as(principal);
    const { lease } = await agent.acquireLease(ref, {
      holder: markup('holder'),
      create: { labels: { [markup('key')]: markup('value') } },
    });
    await agent.append(
      ref,
      [
        say(markup('role'), markup('text')),
        say('assistant', [{ type: 'toolCall', name: markup('tool'), arguments: markup('input') }]),
        { type: markup('type'), data: null },
      ],
      { lease },
    );
    await admin.admin.placeHold(ref, { principal, reason: markup('reason') });

    const views = {
      '/': ['principal'],
      '/sessions': ['principal', 'ref', 'key', 'value'],
      [sessionPath(principal, ref)]: ['ref', 'holder', 'role', 'text', 'tool', 'input', 'type', 'reason', 'value'],
      [sessionPath(principal, ref, { view: 'raw' })]: ['text', 'type'],
      '/audit': ['principal', 'ref'],
    };
    const page = await visit(link('/policy'));
    for (const [path, places] of Object.entries(views)) {
      const response = await page.goto(link(path));
      expect(response.headers()['content-security-policy']).toMatch(
        /default-src 'none'; script-src 'self'; style-src 'self';/,
      );
      for (const where of places) await see(page.getByRole('main'), markup(where));
      expect(await page.locator('.injected').count()).toBe(0);
    }
  });
});
