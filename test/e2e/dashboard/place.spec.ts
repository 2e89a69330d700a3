import { eventually } from '../../support';
import { describeInBrowser } from '../../support/browser';
import { inView, live, log, topRow } from './session-view';
import { button, column, say, see, sessionPath, tenant, useBrowser } from './visit';

const expectRefs = (page, ...refs) => eventually(async () => expect((await column(page, 1)).sort()).toEqual(refs));
const focused = (page) => page.evaluate(() => document.activeElement.ariaLabel ?? document.activeElement.textContent);

describeInBrowser("the dashboard keeps the reader's place", () => {
  const visit = useBrowser();

  it('in a list, after Back and reload, though rows have been added above', async () => {
    const { agent, link } = await tenant();
    for (let index = 0; index < 30; index++) await agent.append(`chat-${index}`, say('user', 'Hi'));
    const page = await visit(link('/sessions'), { viewport: { width: 1360, height: 500 } });
    const row = page.getByRole('link', { name: 'chat-15', exact: true });
    const y = async () => Math.round((await row.boundingBox()).y);
    await row.evaluate((element) => element.scrollIntoView({ block: 'center' }));
    const before = await y();

    await row.click();
    await live(page);
    await agent.append('new', say('user', 'Hi'), { durability: 'projected' });
    await page.goBack();
    await see(page, '31 sessions on this page');
    expect(Math.abs((await y()) - before)).toBeLessThanOrEqual(1);
    expect(await focused(page)).toBe('chat-15');

    await page.evaluate(async () => {
      const frame = () => new Promise(requestAnimationFrame);
      await frame().then(frame);
      await new Promise((resolve) => (addEventListener('scrollend', resolve), scrollBy(0, 100)));
    });
    await page.reload();
    await see(page, '31 sessions on this page');
    expect(Math.abs((await y()) - (before - 100))).toBeLessThanOrEqual(2);

    await page.getByRole('link', { name: 'Sessions', exact: true }).click();
    await button(page, 'Older').focus();
    expect(await button(page, 'Older').getAttribute('title')).toBe('This is the last page.');
  });

  it('among the filters, and says what is wrong with one', async () => {
    const { agent, link } = await tenant();
    const labelsOf = {
      'a-1': { app: 'web', tier: 'pro' },
      'a-2': { app: 'web' },
      'a-3': {},
      b: { app: 'web', tier: 'pro' },
    };
    for (const [ref, labels] of Object.entries(labelsOf))
      await agent.append(ref, say('user', 'Hi'), { create: { labels } });
    const page = await visit(link('/sessions?prefix=a-'));
    await page.getByRole('link', { name: 'app:web' }).first().click();
    await expectRefs(page, 'a-1', 'a-2');
    await page.getByRole('link', { name: 'tier:pro' }).click();
    await expectRefs(page, 'a-1');
    const filter = async (label, value) => {
      await page.getByLabel(label, { exact: true }).fill(value);
      await page.keyboard.press('Enter');
    };
    await filter('Label', '');
    await eventually(() => page.url().endsWith('/sessions?prefix=a-&label=tier%3Apro'));
    expect(await page.getByLabel('Label').inputValue()).toBe('tier:pro');

    await filter('Label', 'web');
    await see(page, 'has no colon');
    for (const [label, value] of [
      ['Label', '"app": "web"'],
      ['Ref starts with', '"a-"'],
      ['Principal', 'agent '],
    ]) {
      await filter(label, value);
      await page.getByRole('button', { name: 'Did you mean' }).click();
      await expectRefs(page, 'a-1', 'a-2');
    }
  });

  it('in a conversation, with the focus, and says why an event is not there', async () => {
    const { agent, link } = await tenant();
    await agent.append(
      'main',
      Array.from({ length: 1_000 }, (_, index) => say('user', `Line ${index + 1}`)),
    );
    const page = await visit(link(sessionPath('agent', 'main')));
    await inView(page, 'Line 1000');
    await log(page).evaluate((scroller) => scroller.scrollBy(0, -5_000));
    await button(page, 'Latest').waitFor();
    const seq = await eventually(async () => {
      const [first, second] = [await topRow(page), await topRow(page)];
      return first.y === second.y && Number(second.text.slice('Line '.length));
    });

    await button(page, 'Raw events').click();
    await inView(page, `#${seq}`);
    await button(page, 'Conversation').click();
    await inView(page, `Line ${seq}`);
    expect(Number((await topRow(page)).text.slice('Line '.length))).toBeGreaterThanOrEqual(seq - 1);

    await log(page).press('Home');
    await inView(page, 'Line 1');
    expect(await focused(page)).toBe('Events');
    await page.keyboard.press('End');
    await inView(page, 'Line 1000');
    expect(await focused(page)).toBe('Events');

    await page.getByLabel('Go to event').fill('1001');
    await page.keyboard.press('Enter');
    await see(page, 'There is no event 1,001. The last is 1,000.');
  });
});
