import { eventually } from '../../support';
import { describeInBrowser } from '../../support/browser';
import { inView, live, log, setHidden, timeline } from './session-view';
import { say, see, sessionPath, tenant, useBrowser } from './visit';

const AN_INSTANT = 0.000_000_02;
const delta = (text, type = 'delta') => ({ type, data: { text } });
const badges = (page) => page.locator('.badge').allInnerTexts();
const expectBadges = (page, ...captions) =>
  eventually(async () => expect((await badges(page)).map((caption) => caption.trim())).toEqual(captions));

describeInBrowser("the dashboard's conversation", () => {
  const visit = useBrowser();

  it('shows numbers, refusals, reasoning and each run as they are stored', async () => {
    const { agent, link } = await tenant();
    const call = '{"type":"tool_use","name":"pay","input":{"id":9007199254740993,"sum":1.10}}';
    await agent.append('main', [
      { type: 'message', role: 'assistant', raw: `{"content":[${call}]}` },
      { type: 'message', data: { role: 'assistant', content: 'Hi', payload: {} } },
      { type: 'message', role: 'assistant', data: { refusal: 'I cannot', reasoning_content: 'Risky' } },
    ]);
    const page = await visit(link(sessionPath('agent', 'main')));
    await live(page);
    const beat = { type: 'heartbeat', system: true, data: null };
    const runs = [
      [delta('Hm', 'reasoning_delta'), delta('One, '), beat, delta('two.'), delta('{"q":1}', 'tool_call_delta')],
      [delta('Three.')],
    ];
    for (const events of runs) await agent.withLease('main', { holder: 'runner' }, (run) => run.append(events));

    await eventually(async () =>
      expect(await log(page).locator('.text').allInnerTexts()).toEqual(['Hi', 'I cannot', 'One, two.', 'Three.']),
    );
    expect(await log(page).getByRole('article').count()).toBe(5);
    expect(await log(page).locator('summary code').allInnerTexts()).toEqual([
      '{ "id": 9007199254740993, "sum": 1.10 }',
      'Risky',
      'Hm',
      '{"q":1}',
    ]);
  });

  it('marks a takeover, however many runs came after it', async () => {
    const { agent, link } = await tenant();
    const { lease } = await agent.acquireLease('main', { holder: 'first' });
    await agent.append('main', delta('Once'), { lease });
    await agent.append('main', say('user', 'Stop'));
    for (let run = 0; run < 101; run++)
      await agent.releaseLease('main', (await agent.acquireLease('main', { holder: 'later' })).lease);
    await see(log(await visit(link(sessionPath('agent', 'main')))), 'first was stopped by a new user turn');
  });

  it('gives each missing range its reason, and follows a hold that brings one back', async () => {
    const { agent, admin, link } = await tenant();
    await agent.append('main', Array(3).fill(say('user', 'Old')));
    await agent.erase('main');
    const page = await visit(link(sessionPath('agent', 'main')));
    await expectBadges(page, 'Erased');
    // The view is read once more when the stream has caught up, and that must not be what shows the change.
    await live(page);
    const viewsRead = async () => (await admin.admin.audit({ action: 'session.get' })).entries.length;
    await eventually(async () => (await viewsRead()) >= 2);

    await agent.append('main', [say('user', 'Four'), say('user', 'Five')]);
    await expectBadges(page, 'Partial', 'Start erased');
    await admin.admin.putPolicy({ retention: { message_ttl_days: AN_INSTANT, prune_grace_hours: 24 } });
    await eventually(async () => (await agent.getSession('main')).availability === 'aged_out');
    await page.reload();
    const expectGaps = (...gaps) =>
      eventually(async () => expect(await log(page).getByRole('note').allTextContents()).toEqual(gaps));
    const erased = 'Erased on requestEvents 1 to 3 can no longer be read.';
    const aged = 'Removed by retentionEvents 4 to 5 can no longer be read.';
    await expectGaps(erased, aged);
    await see(timeline(page), 'Events 4 to 5');
    await live(page);

    await admin.admin.placeHold('main', { principal: 'agent', reason: 'Case 9' });
    await see(page, 'Case 9');
    await inView(page, 'Five');
    await expectGaps(erased);
    await live(page);
    await admin.admin.liftHold('main', { principal: 'agent' });
    await expectGaps(erased, aged);
    await expectBadges(page, 'Aged out', 'Start erased');
    expect(await page.getByText(/Five|Case 9/).count()).toBe(0);
  });

  it('follows a new title, an erasure and a forgetting from elsewhere', async () => {
    const { agent, link } = await tenant();
    await agent.append('main', say('user', 'Hi'), { create: { labels: { customer: 'acme' } } });
    const page = await visit(link(sessionPath('agent', 'main')));
    await live(page);
    await agent.patchSession('main', { title: 'Oslo' });
    await page.getByRole('heading', { name: 'Oslo' }).waitFor();

    await agent.erase('main');
    await expectBadges(page, 'Erased');
    expect(await page.getByText(/Oslo|acme/).count()).toBe(0);
    await live(page);
    await agent.erase('main', { forget: true });
    await see(page, 'No such session');
  });

  it('follows a forgetting that happened while its tab was hidden', async () => {
    const { agent, link } = await tenant();
    await agent.append('main', say('user', 'Hi'));
    const page = await visit(link(sessionPath('agent', 'main')));
    await live(page);
    await setHidden(page, true);
    await agent.erase('main', { forget: true });
    await eventually(async () => (await agent.read('main')).reason === 'session_not_found');
    await agent.append('main', say('user', 'Another'), { create: { title: 'Second' } });
    await setHidden(page, false);
    await page.getByRole('heading', { name: 'Second' }).waitFor();
    await eventually(async () => expect(await log(page).locator('.text').allInnerTexts()).toEqual(['Another']));
  });
});
