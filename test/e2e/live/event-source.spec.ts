import { eventually, startStack } from '../../support';
import { ok, sessionPath, Tenant, User } from '../../support/api';
import { describeInBrowser, launchBrowser } from '../../support/browser';
import { whileLocked } from '../../support/stored';

jest.setTimeout(120_000);

describeInBrowser("a browser's EventSource", () => {
  it('comes through a 429 and a 503 by itself, and misses nothing', async () => {
    const [stack, browser] = await Promise.all([startStack({ env: { SESSIONLOG_MAX_STREAMS: '1' } }), launchBrowser()]);
    try {
      const alice = await new Tenant(stack).user();
      await ok(alice.append('main', ['one']));
      const { token } = await ok(alice.post(sessionPath('main', '/read-tokens'), {}));
      const onlyStream = await new User(stack, token).tail('main');

      const page = await browser.newPage();
      await page.goto(`${stack.url}/healthz`);
      await page.evaluate(
        (url) => {
          const seen = (globalThis.seen = []);
          const source = new EventSource(url);
          source.onmessage = ({ data }) => seen.push(JSON.parse(data).data);
          source.addEventListener('problem', ({ data }) => seen.push(JSON.parse(data).code));
        },
        `${sessionPath('main', '/events')}?access_token=${token}`,
      );
      const seen = (): Promise<string[]> => page.evaluate(() => globalThis.seen);
      const until = (last: string) => eventually(async () => (await seen()).at(-1) === last);

      await until('RATE_LIMITED');
      await whileLocked(stack, 'BEGIN; LOCK commits', async () => {
        onlyStream.close();
        await until('UNAVAILABLE');
      });
      await ok(alice.append('main', ['two']));
      await until('two');
      expect((await seen()).filter((each) => !/^[A-Z]/.test(each))).toEqual(['one', 'two']);
    } finally {
      await Promise.all([browser.close(), stack.stop()]);
    }
  });
});
