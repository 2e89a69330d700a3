import { readFile } from 'node:fs/promises';
import { eventually, sharedStack } from '../../support';
import { describeInBrowser } from '../../support/browser';
import { inView, log } from './session-view';
import { button, confirm, say, see, sessionPath, tenant, useBrowser } from './visit';

const PIXEL = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==';
const SVG = '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"><script>throw 1</script></svg>';
const details = (page) => page.getByRole('region', { name: 'Details' });
const heading = (page, name) => page.getByRole('heading', { name, exact: true }).waitFor();

describeInBrowser("the dashboard's chats", () => {
  const visit = useBrowser();

  it('lists titles and previews, and links parents, children and forks', async () => {
    const { agent, link } = await tenant();
    await agent.append('main', [say('user', 'Where to?'), say('assistant', '<b>Oslo</b>')], {
      create: { title: '<i>Trip</i>' },
    });
    await agent.append('helper', say('user', 'Find flights'), { create: { parent: 'main' } });
    await agent.fork('main', { to: 'retry', through_seq: 1, create: { title: 'Again' } });
    const page = await visit(link('/sessions'));
    await see(page.getByRole('row', { name: '<i>Trip</i>' }), 'assistant: <b>Oslo</b>');

    await page.getByRole('row', { name: 'Child of' }).getByRole('link', { name: 'main' }).click();
    await heading(page, '<i>Trip</i>');
    for (const [ref, title, back] of [
      ['helper', 'helper', 'main'],
      ['retry', 'Again', 'main, at event 1'],
    ]) {
      await details(page).getByRole('link', { name: ref }).click();
      await heading(page, title);
      await details(page).getByRole('link', { name: back }).click();
    }
    await see(log(page).locator('.linked'), 'Where to?');
  });

  it("asks for a session's forks again while their list is stale", async () => {
    const { agent, link } = await tenant();
    await agent.append('main', say('user', 'Where to?'));
    await agent.fork('main', { to: 'retry' });
    const page = await visit(link('/policy'));
    const json = { sessions: [], next_cursor: null, has_more: false, stale: true };
    await page.route('**/v1/admin/sessions?*forked_from=*', (route) => route.fulfill({ json }), { times: 1 });
    await page.goto(link(sessionPath('agent', 'main')));
    await see(details(page), 'retry');
  });

  it('searches the tenant, and jumps to a hit far down a long message', async () => {
    const { agent, as, link } = await tenant();
    const filler = Array(300).fill(say('user', 'Nothing'));
    await agent.append('main', [
      ...filler,
      say('user', `${'More words\n'.repeat(700)}A <b>café</b> in Lisbon`),
      ...filler,
    ]);
    await (await as('other')).putSession('named', { title: 'Cafe list' });
    const page = await visit(link('/search'));
    await page.getByLabel('Words').fill('cafe');
    await eventually(async () => {
      await page.getByLabel('Words').press('Enter');
      await page.locator('.card[aria-busy=false]').waitFor();
      expect(await page.locator('mark').allInnerTexts()).toEqual(['Cafe', 'café']);
    });

    await page.getByRole('link', { name: '<b>café</b>' }).click();
    await inView(page, 'café');
    await see(log(page).locator('.linked'), '#301');
    await page.goto(link(`/search?${new URLSearchParams({ q: 'cafe', ref: 'main ' })}`));
    await page.getByRole('button', { name: 'Did you mean' }).click();
    await see(page, '1 hit on this page');
  });

  it('shows a draft as it grows, and stops its run and no later one', async () => {
    const { agent, link } = await tenant();
    const { lease } = await agent.acquireLease('main', { holder: 'first' });
    await agent.writeDraft('main', [{ type: 'reasoning-delta', delta: 'Hm' }, 'One, '], { lease, first_index: 0 });
    const page = await visit(link(sessionPath('agent', 'main')));
    const draft = page.getByRole('article', { name: 'Draft' });
    await see(draft, 'One,');
    await agent.writeDraft('main', ['two'], { lease, first_index: 2 });
    await draft.getByText('One, two', { exact: true }).waitFor();
    await agent.append('main', say('assistant', 'One, two'), { lease });
    await draft.waitFor({ state: 'detached' });

    await button(page, 'Stop').click();
    const dialog = page.getByRole('dialog');
    await see(dialog, 'first');
    await agent.releaseLease('main', lease);
    const second = await agent.acquireLease('main', { holder: 'second' });
    await button(dialog, 'Stop run').click();
    await see(dialog, 'This run has ended.');
    expect((await agent.getSession('main')).lease).not.toHaveProperty('stop_requested');
    await button(dialog, 'Close').click();

    await agent.writeDraft('main', ['Three'], { lease: second.lease, first_index: 0 });
    await see(draft, 'Three');
    await confirm(page, 'Stop', 'Stop run');
    await agent.releaseLease('main', second.lease).catch(() => undefined);
    await see(log(page), 'second was asked to stop');
    expect([await draft.count(), await button(page, 'Stop').count()]).toEqual([0, 0]);
  });

  it('shows images, offers other files for download, and fetches nothing from elsewhere', async () => {
    const { agent, link } = await tenant();
    const upload = async (content, content_type) => (await agent.uploadBlob('main', content, { content_type })).id;
    const [png, svg, fake] = [
      await upload(Buffer.from(PIXEL, 'base64'), 'image/png'),
      await upload(SVG, 'image/svg+xml'),
      await upload(`${SVG} `, 'image/png'),
    ];
    const elsewhere = `${sharedStack().url}/admin/logo.svg?tracked`;
    const content = [
      { type: 'image', mimeType: 'image/png', data: PIXEL },
      { type: 'file', filename: 'plan.svg', url: `sessionlog-blob:${svg}` },
      { type: 'image_url', image_url: { url: elsewhere } },
    ];
    await agent.append('main', { ...say('user', content), blobs: [png, svg, fake] });
    const page = await visit(link('/policy'));
    const requested = [];
    page.on('request', (request) => requested.push(request.url()));
    await page.goto(link(sessionPath('agent', 'main')));

    await see(log(page), 'This is not the image that it claims to be.');
    await see(log(page), 'image/svg+xml');
    await see(log(page), `not fetched: ${elsewhere}`);
    const widths = () =>
      log(page)
        .locator('img')
        .evaluateAll((images) => images.map((image) => image.naturalWidth));
    await eventually(async () => expect(await widths()).toEqual([1, 1]));
    const [download] = await Promise.all([page.waitForEvent('download'), button(page, 'Download plan.svg').click()]);
    expect([download.suggestedFilename(), await readFile(await download.path(), 'utf8')]).toEqual(['plan.svg', SVG]);
    expect(requested.filter((url) => /tracked|access_token/.test(url))).toEqual([]);

    await agent.redact('main', [1]);
    await log(page).getByRole('figure').first().waitFor({ state: 'detached' });
  });

  it('redacts the event that it shows, but not under a hold or in a session that has taken the name', async () => {
    const { agent, admin, link } = await tenant();
    await agent.append('main', [say('user', 'hunter2'), say('assistant', 'Noted')]);
    const page = await visit(link(sessionPath('agent', 'main')));
    const dialog = page.getByRole('dialog');
    await confirm(page, 'Redact event 1', 'Redact for good', { 'to confirm': 'redact' });
    await page.getByText('hunter2').waitFor({ state: 'detached' });
    expect((await agent.read('main')).events.map(({ data }) => data)).toEqual([null, { content: 'Noted' }]);
    await see(details(page), /^1 event$/);
    await page.locator('[role=log]:focus').waitFor();

    await admin.admin.placeHold('main', { principal: 'agent', reason: 'Case 9' });
    await button(page, 'Redact event 2').click();
    await see(dialog, 'Lift the hold first.');
    await button(dialog, 'Cancel').click();
    await admin.admin.liftHold('main', { principal: 'agent' });

    // Without its stream, the page hears nothing of what follows.
    await page.route('**/events?*changes=*', (route) => route.abort());
    await page.reload();
    await button(page, 'Redact event 2').click();
    await see(dialog, 'Noted');
    await dialog.getByLabel('to confirm').fill('redact');
    await agent.erase('main', { forget: true });
    await eventually(async () => (await agent.read('main')).reason === 'session_not_found');
    await agent.append('main', [say('user', 'New'), say('assistant', 'Innocent')]);
    await button(dialog, 'Redact for good').click();
    await see(dialog, 'This event is no longer there.');
    expect(await agent.getSession('main')).toMatchObject({ redactions: 0 });
  });
});
