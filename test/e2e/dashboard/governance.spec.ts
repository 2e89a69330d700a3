import { eventually } from '../../support';
import { describeInBrowser } from '../../support/browser';
import { button, column, confirm, exportedLines, figure, say, see, sessionPath, tenant, useBrowser } from './visit';

describeInBrowser("the dashboard's policy, people and audit views", () => {
  const visit = useBrowser();

  it('counts what a policy would remove before saving it, and draws the gap afterwards', async () => {
    const { agent, admin, link } = await tenant();
    await agent.append('main', [say('user', 'Hi'), say('assistant', 'Hello')], { durability: 'projected' });
    const page = await visit(link('/policy'));
    const days = page.getByLabel('Keep events for');
    const dialog = page.getByRole('dialog');

    await days.fill('3O');
    await see(page, 'Enter a number.');
    expect(await button(page, 'Review changes').isDisabled()).toBe(true);

    await days.fill('0.00000002');
    await days.press('Enter');
    expect([await figure(dialog, 'Sessions affected'), await figure(dialog, 'Events affected')]).toEqual(['1', '2']);
    expect(await admin.admin.getPolicy()).toEqual({});
    await button(dialog, 'Save policy').click();
    await see(page, 'The policy is saved');
    expect(await admin.admin.getPolicy()).toEqual({ retention: { message_ttl_days: 0.00000002 } });

    await eventually(async () => (await agent.history('main')).availability === 'aged_out');
    await page.goto(link(sessionPath('agent', 'main')));
    await see(page.getByRole('log'), 'Events 1 to 2 can no longer be read');
    await page.getByRole('img', { name: 'Removed by retention: events 1 to 2' }).waitFor();

    await page.getByRole('link', { name: 'Policy' }).click();
    await button(page, 'Use default').click();
    await confirm(page, 'Review changes', 'Save policy');
    expect(await admin.admin.getPolicy()).toEqual({});
  });

  it("shows the server's refusal of a policy", async () => {
    const page = await visit((await tenant()).link('/policy'));
    await page.getByLabel('Start a new generation').selectOption('When idle');
    await button(page, 'Review changes').click();
    await see(page.getByRole('alert'), 'idle_seconds is required');
  });

  it('exports a principal, erases all but what is held, and finds it in the trail', async () => {
    const { agent, admin, link } = await tenant();
    for (const ref of ['one', 'two', 'held']) await agent.append(ref, say('user', ref));
    await admin.admin.placeHold('held', { principal: 'agent', reason: 'Case 17' });
    const page = await visit(link('/people'));
    await page.getByLabel('Principal').fill('agent');
    await page.keyboard.press('Enter');
    expect(await figure(page, 'Sessions')).toBe('3');

    const records = (await exportedLines(page)).map((line) => JSON.parse(line));
    expect(records.flatMap((record) => record.data?.content ?? []).sort()).toEqual(['held', 'one', 'two']);

    await confirm(page, 'Erase', 'Erase for good', { 'to confirm': 'erase' });
    await see(page, 'Erasure complete: 2 sessions destroyed. Still stored: 1 session, 1 on legal hold.');
    expect(await admin.admin.getPrincipal('agent')).toEqual({ sessions: 1, held: 1, erasures_pending: 0 });

    await page.getByRole('link', { name: 'Open the audit trail' }).click();
    await page.getByLabel('Action').selectOption('admin.hold.put');
    await eventually(async () => expect(await column(page, 5)).toEqual(['held']));
    expect(await column(page, 6)).toEqual([expect.stringContaining('Done')]);
    expect(await column(page, 3)).toEqual([expect.stringContaining('reason: ')]);
    await page.getByLabel('Since').fill('2999-01-01T00:00');
    await button(page, 'Search').click();
    await see(page, 'No entry matches');
    expect(await page.getByLabel('Since').inputValue()).toBe('2999-01-01T00:00');
  });

  it("revokes one token, then a principal's, then the admin's own", async () => {
    const { agent, admin, adminToken, token, link } = await tenant();
    const second = await token('agent');
    const { jti } = JSON.parse(Buffer.from(second.split('.')[1], 'base64url').toString());
    const page = await visit(link('/people'));
    const statusOf = async (bearer) =>
      (await fetch(new URL('/v1/policy', page.url()), { headers: { authorization: `Bearer ${bearer}` } })).status;

    await confirm(page, 'Revoke a token', 'Revoke', { jti: `"${jti}"` });
    await eventually(async () => (await statusOf(second)) === 401);
    const third = await token('agent');
    await confirm(page, 'Revoke a token', 'Revoke', { jti: `Bearer ${third}` });
    await see(page, 'of agent is revoked');
    expect(await page.content()).not.toContain(third.split('.')[1]);
    await eventually(async () => (await statusOf(third)) === 401);
    await agent.getPolicy();

    await page.goto(link('/people?principal=agent'));
    await confirm(page, 'Revoke tokens', 'Revoke');
    await eventually(() => expect(agent.getPolicy()).rejects.toMatchObject({ code: 'UNAUTHENTICATED' }));

    await admin.admin.revokeTokens({ principal: 'operator' });
    await eventually(async () => (await statusOf(adminToken)) === 401);
    await page.getByRole('link', { name: 'Sessions' }).click();
    await see(page, 'The token was refused');
  });

  it('makes no call while it is left open', async () => {
    const { agent, admin, link } = await tenant();
    await agent.append('main', say('user', 'Hi'));
    const page = await visit(link('/nowhere'));
    await page.clock.install();
    for (const [path, loaded] of [
      ['/', 'Projection lag'],
      [sessionPath('agent', 'main'), /^\s*Live$/],
    ]) {
      await page.goto(link(path));
      await see(page, loaded);
      await eventually(async () => (await page.getByRole('status', { name: 'Loading' }).count()) === 0);
      // Short of the silence after which the SDK takes a stream for dead.
      await page.clock.runFor(40_000);
    }
    const actions = async () =>
      (await admin.admin.audit()).entries.map(({ action }) => action).filter((action) => action !== 'admin.audit');
    // The lists are of children and forks. The view is read again once the stream has begun.
    const calls = [
      'admin.consumers.list',
      'admin.sessions.list',
      'admin.sessions.list',
      'admin.stats',
      'events.read',
      'events.read',
      'session.generations',
      'session.get',
      'session.get',
      'session.leases',
      'share.list',
    ];
    await eventually(async () => (await actions()).length >= calls.length);
    expect((await actions()).sort()).toEqual(calls);
  });
});
