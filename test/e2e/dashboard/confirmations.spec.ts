import { eventually } from '../../support';
import { describeInBrowser } from '../../support/browser';
import { button, confirm, exportedLines, figure, say, see, sessionPath, tenant, useBrowser } from './visit';

const AGENT = { principal: 'agent' };
const AN_INSTANT = 0.000_000_02;

describeInBrowser("the dashboard's questions", () => {
  const visit = useBrowser();

  async function open(path = sessionPath('agent', 'main')) {
    const made = await tenant();
    await made.agent.append('main', [say('user', 'Hi'), say('assistant', 'Hello')], { durability: 'projected' });
    const page = await visit(made.link(path));
    return { ...made, page, dialog: page.getByRole('dialog') };
  }

  /** The call reaches the server, or does not. Its reply never comes. */
  const loseReply = (page, method, { arrives }) =>
    page.route('**/v1/**', async (route) => {
      if (route.request().method() !== method) return route.fallback();
      if (arrives) await route.fetch();
      await route.abort();
    });

  it("shows another admin's change of the policy, and keeps it", async () => {
    const { admin, page, dialog } = await open('/policy');
    await page.getByLabel('Grace period').fill('48');
    await admin.admin.putPolicy({ retention: { message_ttl_days: 365 } });
    await button(page, 'Review changes').click();
    await see(dialog, 'Somebody changed “Keep events for (days)” from Deployment default to 365.');

    await admin.admin.putPolicy({ retention: { message_ttl_days: 400 } });
    await button(dialog, 'Save policy').click();
    await see(dialog, 'from 365 to 400');
    expect(await admin.admin.getPolicy()).toEqual({ retention: { message_ttl_days: 400 } });
    await button(dialog, 'I have read this').click();
    await button(dialog, 'Save policy').click();
    await see(page, 'The policy is saved');
    expect(await admin.admin.getPolicy()).toEqual({ retention: { message_ttl_days: 400, prune_grace_hours: 48 } });
  });

  it('says what this change of the policy does, during the grace of an earlier one', async () => {
    const { agent, admin, page, dialog } = await open('/policy');
    await admin.admin.putPolicy({ retention: { message_ttl_days: AN_INSTANT } });
    await agent.append('gone', say('user', 'Hi'));
    await agent.erase('gone');
    await eventually(async () => (await agent.getSession('gone')).erasure === 'done');
    await page.reload();
    const review = async (label, value, expected) => {
      await page.getByLabel(label).fill(value);
      await button(page, 'Review changes').click();
      await see(dialog, expected);
      const notices = await dialog.locator('.notice').allInnerTexts();
      await button(dialog, 'Cancel').click();
      await button(page, 'Discard').click();
      expect(notices).toEqual([expected]);
    };
    await review(
      'Hour of the daily reset',
      '7',
      'Each session gets the new reset rules at its next write, which can reset it at once. Until then, its planned reset stands.',
    );
    await review('Shared links last', '2', 'Every shared link ends at most 2 days after it was made.');
    await review('Grace period', '48', 'This change hides and destroys nothing today.');
    await review('Grace period', '1', 'This leaves less time to bring back 2 hidden events.');
    await review('Grace period', '0', 'The next sweep destroys 2 events for good.');
    await review('Keep the ledger for', String(AN_INSTANT), 'The next sweep forgets 1 session for good.');
  });

  it('saves no policy that has come to do much more, and knows its own after a lost reply', async () => {
    const { agent, admin, page, dialog } = await open('/policy');
    await page.getByLabel('Keep events for').fill(AN_INSTANT.toFixed(9));
    await button(page, 'Review changes').click();
    await see(dialog, 'This hides 2 events');
    await agent.append('more', [say('user', 'Hi'), say('user', 'Hi')], { durability: 'projected' });
    await eventually(async () => {
      const impact = await admin.admin.dryRunPolicy({ retention: { message_ttl_days: AN_INSTANT } });
      expect(impact.events_affected).toBe(4);
    });
    await button(dialog, 'Save policy').click();
    await see(dialog, 'Your change now does more.');
    await see(dialog, 'This hides 4 events');
    expect(await admin.admin.getPolicy()).toEqual({});

    await button(dialog, 'I have read this').click();
    await page.route('**/v1/admin/policy', async (route) => {
      if (route.request().method() !== 'PUT') return route.fallback();
      await route.fetch();
      await route.abort();
    });
    await button(dialog, 'Save policy').click();
    await see(page, 'The policy is saved');
  });

  it('neither replaces nor lifts a hold unseen', async () => {
    const { admin, page, dialog } = await open();
    await button(page, 'Hold').click();
    await dialog.getByLabel('Reason').fill('Mine');
    await admin.admin.placeHold('main', { ...AGENT, reason: 'Theirs' });
    await see(dialog, 'There is a legal hold, for this reason: “Theirs”.');
    await see(dialog, 'Place a legal hold?');
    await button(dialog, 'I have read this').click();
    await button(dialog, 'Place hold').click();
    await dialog.waitFor({ state: 'detached' });
    expect((await admin.getSession('main', AGENT)).hold_reason).toBe('Theirs; Mine');

    // Without its stream, the page learns of nothing.
    await page.route('**/events?**', () => undefined);
    await page.reload();
    await button(page, 'Lift hold').click();
    await see(dialog, 'Theirs; Mine');
    await admin.admin.placeHold('main', { ...AGENT, reason: 'A third' });
    await button(dialog, 'Lift hold').click();
    await see(dialog, 'Nothing was done');
    await see(dialog, 'A third');
    expect((await admin.getSession('main', AGENT)).hold).toBe(true);
  });

  it('erases no event that was not counted, unless told to', async () => {
    const { agent, page, dialog } = await open();
    await button(page, 'Erase').click();
    await dialog.getByLabel('to confirm').fill('erase');
    await agent.append('main', say('user', 'One more'));
    await button(dialog, 'Erase for good').click();
    await see(dialog, 'The session has 1 new event.');
    await see(dialog, 'through event 3');
    await page.locator('dialog:focus-within').waitFor();
    expect((await agent.getSession('main')).erasure).toBeNull();

    await button(dialog, 'I have read this').click();
    await dialog.getByLabel('what is written while').check();
    await agent.append('main', say('user', 'And another'));
    await button(dialog, 'Erase for good').click();
    await dialog.waitFor({ state: 'detached' });
    expect(await agent.history('main')).toMatchObject({ reason: 'erased' });
  });

  it("counts a principal's sessions anew at each look, question and erasure", async () => {
    const { agent, admin, page, dialog } = await open('/people?principal=agent');
    const add = (ref) => agent.append(ref, say('user', 'Hi'), { durability: 'projected' });
    expect(await figure(page, 'Sessions')).toBe('1');
    await add('two');
    await button(page, 'Look up').click();
    await eventually(async () => (await figure(page, 'Sessions')) === '2');
    await add('three');
    await button(page, 'Erase').click();
    await see(dialog, 'This destroys 3 sessions');

    await add('four');
    await dialog.getByLabel('to confirm').fill('erase');
    await button(dialog, 'Erase for good').click();
    await see(dialog, 'Sessions: 4, not 3.');
    expect((await admin.admin.getPrincipal('agent')).sessions).toBe(4);
    await button(dialog, 'I have read this').click();
    await loseReply(page, 'DELETE', { arrives: true });
    await button(dialog, 'Erase for good').click();
    await see(page, 'Erasure complete: 4 sessions destroyed. No session is left.');
  });

  it('does nothing to a name that matches nothing, and offers the near one', async () => {
    const { page, dialog, link } = await open('/people?principal=agent+');
    await button(page, 'Erase').click({ force: true });
    await see(dialog, 'No session is stored under exactly this name.');
    expect(await button(dialog, 'Erase for good').isDisabled()).toBe(true);
    await button(dialog, 'Cancel').click();
    await button(page, 'Revoke tokens').click();
    await see(dialog, 'The tokens of agent will go on working.');
    await button(dialog, 'Cancel').click();
    await page.getByRole('button', { name: 'Did you mean' }).click();
    await eventually(async () => (await figure(page, 'Sessions')) === '1');

    await page.goto(link('/audit?actor=%22operator%22'));
    await page.getByRole('button', { name: 'Did you mean' }).click();
    await see(page.getByRole('table'), 'Looked up a principal');
  });

  it("leaves a hold's reason out of an export, and says what an export lacks", async () => {
    const { agent, admin, page, dialog, link } = await open('/people?principal=agent');
    await agent.append('held', say('user', 'Hi'));
    await admin.admin.placeHold('held', { ...AGENT, reason: 'Suspected fraud' });
    expect((await exportedLines(page)).join()).toMatch(/^(?!.*fraud).*"hold":true/);

    await page.goto(link(sessionPath('agent', 'main')));
    await button(page, 'Export').click();
    await see(dialog, 'each retained event');
    await admin.admin.putPolicy({ retention: { message_ttl_days: AN_INSTANT } });
    await eventually(async () => (await agent.history('main')).availability === 'aged_out');
    await button(dialog, 'Download').click();
    await see(dialog, 'None of its events can be read any more.');

    await page.goto(link('/people?principal=agent'));
    await button(page, 'Export').click();
    await see(dialog, 'not in the file: 2 events.');
  });

  it('acts once for a double click, and shows a failure despite Escape', async () => {
    const { agent, page, dialog } = await open();
    const calls = [];
    let fail;
    const failed = new Promise((resolve) => (fail = resolve));
    await page.route('**/reset?**', async (route) => {
      calls.push(route.request().url());
      await failed;
      await route.fulfill({ status: 403, json: { code: 'PERMISSION_DENIED', detail: 'Not today.' } });
    });
    await button(page, 'Reset').click();
    await button(dialog, 'Reset session').dblclick();
    for (let presses = 0; presses < 3; presses++) await page.keyboard.press('Escape');
    fail();
    await see(dialog, 'Not today.');
    expect(calls).toHaveLength(1);

    await page.unrouteAll();
    await button(dialog, 'Reset session').dblclick();
    await dialog.waitFor({ state: 'detached' });
    expect((await agent.getSession('main')).generation).toBe(2);
  });

  it('looks whether an erasure happened when its reply is lost', async () => {
    const { agent, page, dialog } = await open();
    await button(page, 'Erase').click();
    await dialog.getByLabel('to confirm').fill('erase');
    await loseReply(page, 'DELETE', { arrives: false });
    await button(dialog, 'Erase for good').click();
    await see(dialog, 'It has not happened');

    await loseReply(page, 'DELETE', { arrives: true });
    await button(dialog, 'Erase for good').click();
    await dialog.waitFor({ state: 'detached' });
    expect(await agent.getSession('main')).toMatchObject({ generation: 2, erasure: expect.any(String) });
  });

  it('owns up to a call that the browser sent twice, and that was refused the second time', async () => {
    const { page, dialog } = await open('/people?principal=agent');
    await page.route('**/v1/**', async (route) => {
      if (route.request().method() === 'DELETE') await route.fetch();
      await route.fallback();
    });
    await button(page, 'Erase').click();
    await dialog.getByLabel('to confirm').fill('erase');
    await button(dialog, 'Erase for good').click();
    await see(dialog, 'This has happened by now');
    expect(await dialog.innerText()).not.toContain('Nothing was done');
    await button(dialog, 'Close').click();
    await see(page, 'Erasure complete: 1 session destroyed.');
  });

  it('offers no second reset once the first has arrived late', async () => {
    const { agent, page, dialog } = await open();
    await button(page, 'Reset').click();
    await loseReply(page, 'POST', { arrives: false });
    await button(dialog, 'Reset session').click();
    await see(dialog, 'It has not happened');
    await agent.reset('main');
    await see(dialog, 'This has happened by now');
    expect(await dialog.getByRole('button').allInnerTexts()).toEqual(['Close']);
  });

  it('takes no piece of a token for a jti', async () => {
    const { adminToken, page, dialog } = await open('/people');
    await button(page, 'Revoke a token').click();
    await dialog.getByLabel('The token').fill(adminToken.split('.')[1]);
    await button(dialog, 'Revoke').click();
    await see(dialog, 'That is neither a whole token nor a jti.');
  });

  it("lists a session's shares, and ends one", async () => {
    const { agent, admin, page } = await open();
    const shares = page.getByRole('region', { name: 'Shares' });
    await see(shares, 'No link to this session is shared.');
    await admin.admin.revokeJwt((await agent.createShare('main', { through_seq: 1 })).token);
    const { id } = await agent.createShare('main');
    await eventually(async () => expect((await agent.listShares('main')).shares).toMatchObject([{ id }]));
    await button(shares, 'Look again').click();
    await see(shares, 'Through event 2');
    await admin.admin.putPolicy({ max_share_days: 0 });
    await eventually(async () => (await agent.getPolicy()).max_share_days === 0);
    await button(shares, 'Look again').click();
    await see(shares, 'Suspended by the policy');

    await confirm(page, 'End', 'End share');
    await see(shares, 'No link to this session is shared.');
    await shares.locator('button:focus').waitFor();
    expect(await agent.listShares('main')).toEqual({ shares: [] });
  });
});
