import { generateKeyring } from '#auth';
import { runCli, sharedStack, tempDir } from '../../support';
import { describeInBrowser } from '../../support/browser';
import { column, say, see, tenant, useBrowser } from './visit';

describe('sessionlog demo', () => {
  it("checks the four guarantees in a new tenant each time, and leaves the caller's tenant alone", async () => {
    const { url, dataDir } = sharedStack();
    const { agent, admin, token } = await tenant();
    await agent.append('real', say('user', 'Keep me'));
    const env = { SESSIONLOG_URL: url, SESSIONLOG_TOKEN: await token('agent', 'read write admin') };

    const tenants = new Set();
    for (const options of [{ dataDir }, { dataDir, env }]) {
      const { code, stdout, stderr } = await runCli(['demo', '--json'], options);
      expect({ code, stderr }).toMatchObject({ code: 0 });
      const result = JSON.parse(stdout);
      expect(result.guarantees.map(({ checked, skipped }) => [checked.length, skipped.length])).toEqual([
        [4, 0],
        [3, 0],
        [6, 0],
        [4, 0],
      ]);
      tenants.add(result.tenant);
    }
    expect(tenants.size).toBe(2);
    expect(await admin.admin.getPolicy()).toEqual({});
    expect((await admin.admin.listSessions()).sessions).toMatchObject([{ ref: 'real', availability: 'retained' }]);
  }, 120_000);

  it("refuses to run without the server's keyring, even with an admin's token", async () => {
    const { admin, adminToken } = await tenant();
    const env = { SESSIONLOG_URL: sharedStack().url, SESSIONLOG_TOKEN: adminToken };
    const without = await runCli(['demo'], { env, dataDir: tempDir() });
    const wrong = await runCli(['demo'], {
      env: { ...env, SESSIONLOG_KEYS: JSON.stringify(generateKeyring()) },
      dataDir: tempDir(),
    });

    expect(without).toMatchObject({
      code: 1,
      stdout: '',
      stderr: expect.stringContaining('runs only in a new tenant'),
    });
    expect(wrong).toMatchObject({
      code: 1,
      stdout: '',
      stderr: expect.stringContaining('does not accept tokens signed'),
    });
    expect(await admin.admin.getPolicy()).toEqual({});
  });

  it('says so when nothing is running', async () => {
    expect(await runCli(['demo'], { dataDir: tempDir() })).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('Nothing is running'),
    });
  });
});

describeInBrowser("the demo's link", () => {
  const visit = useBrowser();

  it('opens its sessions: a hold, a gap and a takeover', async () => {
    const { stdout } = await runCli(['demo'], { dataDir: sharedStack().dataDir });
    const page = await visit(stdout.trim());
    await see(page.getByRole('table'), 'On hold');
    expect((await column(page, 1)).sort()).toEqual([
      'billing-dispute',
      'incident/checkout-latency',
      'main',
      'main',
      'nightly-report',
      'repo/storefront',
    ]);

    await page.getByRole('link', { name: 'incident/checkout-latency' }).click();
    const timeline = page.getByRole('region', { name: 'Timeline' });
    await see(timeline, 'runner-a was stopped by a new user turn');
    await timeline.getByRole('img', { name: 'Removed by retention: events 1 to 4' }).waitFor();
  });
});
