import { sharedStack } from '../../support';
import { describeInBrowser } from '../../support/browser';
import { button, see, tenant, useBrowser } from './visit';

describeInBrowser("the dashboard's door", () => {
  const visit = useBrowser();
  const home = () => `${sharedStack().url}/admin/`;

  async function paste(page, text) {
    await page.getByLabel('Token').fill(text);
    await button(page, 'Sign in').click();
  }

  it('keeps a signed-out tab so, whatever other tabs have or ask for', async () => {
    const [one, other] = await Promise.all([tenant(), tenant()]);
    const page = await visit(one.link());
    await see(page, one.name);
    const newTab = async (url) => {
      const tab = await page.context().newPage();
      await tab.goto(url);
      return tab;
    };
    const twin = await newTab(home());
    await see(twin, one.name);
    await see(await newTab(other.link()), other.name);

    await button(page, 'Sign out').click();
    await see(twin, 'You signed out in another tab.');
    await page.reload();
    // Its answer comes after any that the reloaded tab could have had.
    await see(await newTab(home()), other.name);
    await see(page, 'You have signed out.');
    for (const tab of [page, twin])
      expect(await tab.evaluate(() => sessionStorage['sessionlog.token'])).toBeUndefined();
  });

  it('takes a token as it is pasted, and says why it turns one away', async () => {
    const { name, token, adminToken, link } = await tenant();
    const page = await visit(home());
    await paste(page, 'hunter2');
    await see(page, 'There is no token in that.');
    await paste(page, await token('agent'));
    await see(page, 'needs a token with the “admin” scope. This one has: read, write.');
    await paste(page, adminToken.slice(0, -4));
    await see(page, 'The token was refused.');

    for (const pasted of [`Bearer "${adminToken.slice(0, 40)}\n${adminToken.slice(40)}"`, link('/audit')]) {
      await paste(page, pasted);
      await see(page, name);
      await button(page, 'Sign out').click();
    }
  });
});
