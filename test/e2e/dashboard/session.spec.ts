import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { eventually, runCli, sharedStack, tempDir } from '../../support';
import { describeInBrowser } from '../../support/browser';
import { inView, log, setHidden, timeline, topRow } from './session-view';
import { button, confirm, exportedLines, say, see, sessionPath, tenant, useBrowser } from './visit';

describeInBrowser("the dashboard's session view", () => {
  const visit = useBrowser();

  it('reads an imported transcript, with tools folded and the exact JSON on demand', async () => {
    const { token, link } = await tenant();
    const file = join(tempDir(), 'rollout.jsonl');
    const lines = [
      '{"type":"session_meta",\r"payload":{"id":"rollout"}}',
      '{"type":"response_item","payload":{"type":"message","role":"user","content":[{"type":"input_text","text":"Which branch?"}]},"n":2512292042121000001,"timestamp":"2025-03-01T10:00:00Z"}',
      '{"type":"event_msg","payload":{"type":"user_message","message":"Which branch?"}}',
      '{"type":"response_item","payload":{"type":"function_call","name":"shell","arguments":"git branch","call_id":"c1"}}',
      '{"type":"response_item","payload":{"type":"function_call_output","call_id":"c1","output":"* trunk"}}',
    ];
    await writeFile(file, `${lines.join('\n')}\n`);
    const imported = await runCli(['import', file], {
      env: { SESSIONLOG_URL: sharedStack().url, SESSIONLOG_TOKEN: await token('agent') },
    });
    expect(imported.code).toBe(0);

    const page = await visit(link(sessionPath('agent', 'rollout')));
    await see(log(page), 'shell result');
    expect(await log(page).getByText('Which branch?').count()).toBe(1);
    expect(await log(page).locator('pre').count()).toBe(0);
    await log(page).locator('summary', { hasText: 'shell result' }).press('Enter');
    expect(await log(page).locator('pre').innerText()).toBe('* trunk');
    const question = page.getByRole('article', { name: 'User' });
    expect(await question.locator('time').getAttribute('datetime')).toBe('2025-03-01T10:00:00Z');
    await button(question, 'Raw JSON').click();
    await see(log(page), '"n": 2512292042121000001');
    expect(await exportedLines(page)).toEqual(lines);
  });

  it('follows a streamed answer live, and says why its run stopped', async () => {
    const { agent, link } = await tenant();
    await agent.putSession('main');
    const page = await visit(link(sessionPath('agent', 'main')));
    await see(page, 'No events yet');
    await see(page, /^\s*Live$/);

    const { lease } = await agent.acquireLease('main', { holder: 'runner-1' });
    await see(timeline(page), 'runner-1 holds the lease');
    for (const text of ['One, ', 'two, ', 'three'])
      await agent.append('main', { type: 'delta', data: { text } }, { lease });
    await see(log(page), 'One, two, three');
    await agent.append('main', say('user', 'Stop counting'));
    await see(timeline(page), 'runner-1 was stopped by a new user turn');
    await see(log(page), 'runner-1 was stopped by a new user turn');

    await agent.erase('main');
    await see(log(page), 'Erased on request');
    expect(await log(page).getByText('Stop counting').count()).toBe(0);
  });

  it('takes a redacted message off the screen', async () => {
    const { agent, link } = await tenant();
    await agent.append('main', [say('user', 'hunter2'), say('assistant', 'Noted')]);
    const page = await visit(link(sessionPath('agent', 'main')));
    await see(log(page), 'hunter2');
    await see(page, /^\s*Live$/);
    await agent.redact('main', [1]);
    await see(log(page), 'redacted');
    expect([await log(page).getByText('hunter2').count(), await log(page).getByText('Noted').count()]).toEqual([0, 1]);
  });

  it('keeps a long result in place when it is unfolded at the end', async () => {
    const { agent, link } = await tenant();
    await agent.append('main', [...Array(30).fill(say('user', 'Hi')), say('toolResult', 'A line\n'.repeat(200))]);
    const page = await visit(link(sessionPath('agent', 'main')));
    await inView(page, 'Tool result');
    await log(page).getByText('Tool result').click();
    await button(page, 'Latest').waitFor();
    await inView(page, 'Tool result');
  });

  it('lets go of its stream while the tab is hidden, and catches up afterwards', async () => {
    const { agent, link } = await tenant();
    await agent.append('main', say('user', 'Before'));
    const page = await visit(link(sessionPath('agent', 'main')));
    await see(page, /^\s*Live$/);

    await Promise.all([page.waitForEvent('requestfailed'), setHidden(page, true)]);
    await agent.reset('main');
    await agent.append('main', say('user', 'Meanwhile'));
    await page.route('**/events?*', (route) => route.abort());
    await setHidden(page, false);
    await see(page, 'Reconnecting');
    await page.unrouteAll();
    await see(log(page), 'Generation 2, after a manual reset');
    expect(await log(page).locator('.text').allInnerTexts()).toEqual(['Before', 'Meanwhile']);
  });

  it('resets, holds and erases, each only when confirmed', async () => {
    const { agent, link } = await tenant();
    await agent.append('main', say('user', 'Hi'));
    const page = await visit(link(sessionPath('agent', 'main')));

    await button(page, 'Reset').press('Enter');
    await page.getByRole('dialog').press('Escape');
    await page.locator('button:focus', { hasText: 'Reset' }).waitFor();
    expect((await agent.getSession('main')).generation).toBe(1);
    await confirm(page, 'Reset', 'Reset session');
    await see(timeline(page), 'After a manual reset');

    await confirm(page, 'Hold', 'Place hold', { Reason: 'Case 17' });
    await see(page, 'Case 17');
    expect(await button(page, 'Erase').isDisabled()).toBe(true);
    await confirm(page, 'Lift hold', 'Lift hold');

    await button(page, 'Erase').click();
    expect(await button(page, 'Erase for good').isDisabled()).toBe(true);
    await button(page, 'Cancel').click();
    await confirm(page, 'Erase', 'Erase for good', { 'to confirm': 'erase' });
    await see(page.getByRole('region', { name: 'Details' }), 'Complete');
    expect(await agent.history('main')).toMatchObject({ messages: [], reason: 'erased' });
  });

  it('shows a refusal in the dialog, and a forgotten session as gone', async () => {
    const { agent, admin, link } = await tenant();
    await agent.append('main', say('user', 'Hi'));
    const page = await visit(link(sessionPath('agent', 'main')));
    await button(page, 'Erase').click();
    await page.getByLabel('to confirm').fill('erase');
    await page.getByLabel('Also forget').check();
    await admin.admin.placeHold('main', { principal: 'agent', reason: 'Just in time' });
    await see(page.getByRole('dialog'), 'A session on legal hold cannot be erased.');
    expect(await button(page, 'Erase for good').isDisabled()).toBe(true);

    await admin.admin.liftHold('main', { principal: 'agent' });
    await button(page, 'Erase for good').click();
    await see(page, 'No such session');
  });

  it('moves through 50,000 events with few rows and few calls, and keeps the place while more arrive', async () => {
    const { agent, link } = await tenant();
    for (let batch = 0; batch < 50; batch++) {
      await agent.append(
        'long',
        Array.from({ length: 1_000 }, (_, index) => say('user', `Line ${batch * 1_000 + index + 1}`)),
      );
    }
    const page = await visit(link('/policy'));
    const reads = [];
    page.on('request', (request) => request.url().includes('/events?') && reads.push(request.url()));
    await page.goto(link(sessionPath('agent', 'long')));
    await inView(page, 'Line 50000');
    await agent.append('long', say('user', 'Line 50001'));
    await inView(page, 'Line 50001');
    expect(reads).toHaveLength(2);
    expect(await log(page).getByRole('article').count()).toBeLessThan(40);

    await page.mouse.move(600, 400);
    await page.mouse.wheel(0, -2_000);
    await button(page, 'Latest').waitFor();
    const place = await eventually(async () => {
      const [before, after] = [
        await topRow(page),
        await page.evaluate(() => new Promise(requestAnimationFrame)).then(() => topRow(page)),
      ];
      return before.text === after.text && before.y === after.y && after;
    });
    await agent.append('long', say('user', 'Line 50002'));
    await see(page.getByRole('region', { name: 'Details' }), '50,002');
    expect(await topRow(page)).toEqual(place);

    await page.getByLabel('Go to event').fill('25100');
    await page.keyboard.press('Enter');
    await inView(page, 'Line 25100');
    await page.reload();
    await inView(page, 'Line 25100');

    // The window is events 25,001 to 25,500. Reaching either end brings the next page, and the reader stays put.
    const grown = async (scrollTop) => {
      const height = await log(page).evaluate(
        (scroller, top) => ((scroller.scrollTop = top), scroller.scrollHeight),
        scrollTop,
      );
      await eventually(async () => (await log(page).evaluate((scroller) => scroller.scrollHeight)) > height + 10_000);
    };
    await grown(0);
    await inView(page, 'Line 25002');
    await grown(1e9);
    await inView(page, 'Line 25497');

    await log(page).press('Home');
    await inView(page, 'Line 1');
    await button(page, 'Latest').click();
    await inView(page, 'Line 50002');
  }, 120_000);
});
