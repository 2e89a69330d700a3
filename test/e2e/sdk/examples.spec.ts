import { execFile, spawn } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { eventually, newTenant, runCli, sharedStack, tempDir } from '../../support';
import { describeInBrowser, launchBrowser } from '../../support/browser';

const cwd = join(__dirname, '../../..');
const node = (...args) => promisify(execFile)(process.execPath, args, { cwd });
const children = [];
let connectionFile, env;

function start(script) {
  const child = spawn(process.execPath, [script, connectionFile], { cwd, env: { ...process.env, PORT: '0' } });
  children.push(child);
  let output = '';
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (text) => (output += text));
  return { output: () => output, exited: new Promise((resolve) => child.on('close', resolve)) };
}

beforeAll(async () => {
  const stack = sharedStack();
  const token = await stack.token({ tenant: newTenant(), principal: 'ada', scope: 'read write bindings' });
  env = { SESSIONLOG_URL: stack.url, SESSIONLOG_TOKEN: token };
  connectionFile = join(tempDir(), 'connection.json');
  writeFileSync(connectionFile, JSON.stringify({ ...stack.connection, token }));
});

afterAll(() => children.forEach((child) => child.kill()));

it('the NestJS service reuses a binding until its folder changes', async () => {
  await node('node_modules/typescript/bin/tsc', '-p', 'examples/nest-service');
  const { stdout } = await node('examples/nest-service/dist/main.js', connectionFile);
  expect(stdout).toMatch(/^turn 1 starts (\S+) \(new\)\nturn 2 resumes \1\nturn 3 starts (?!\1)\S+ \(cwd\)\n$/);
}, 180_000);

it("the runner stops at a user's turn", async () => {
  const runner = start('examples/runner/main.mjs');
  await eventually(() => expect(runner.output()).toContain('step 1'));
  await runCli(['append', 'example-runner'], { env, stdin: '{"role":"user","content":"Stop"}\n' });
  expect(await runner.exited).toBe(0);
  expect(runner.output()).toMatch(/\nstopped: user_turn\n$/);
});

describeInBrowser('the chat page', () => {
  let browser;
  afterAll(() => browser?.close());

  it('shows an answer from its start after a reload in the middle, and goes on with it', async () => {
    const server = start('examples/chat/server.mjs');
    const url = await eventually(() => /http:\S+/.exec(server.output())[0]);
    browser = await launchBrowser();
    const page = await browser.newPage();
    const send = async (text) => {
      await page.getByLabel('Message').fill(text);
      await page.getByRole('button', { name: 'Send' }).click();
    };
    const draftBeyond = (length) =>
      eventually(async () => {
        const draft = await page.locator('.streaming').textContent();
        return draft.length > length && draft;
      });

    // Long enough that the answer is still running however slow the machine is.
    const prompt = Array.from({ length: 2_000 }, (_, index) => `w${index}`).join(' ');
    await page.goto(url);
    await send(prompt);
    const before = await draftBeyond(20);
    await page.reload();
    const after = await draftBeyond(before.length + 20);
    expect(after).toBe(`You wrote: ${prompt}`.slice(0, after.length));

    await send('<b>Enough</b>');
    const conversation = [prompt, '<b>Enough</b>', 'You wrote: <b>Enough</b>'];
    await page.locator('.assistant').waitFor();
    expect(await page.locator('main p').allTextContents()).toEqual(conversation);
    await page.reload();
    await eventually(async () => expect(await page.locator('main p').allTextContents()).toEqual(conversation));

    await send(prompt);
    const stoppedAt = await draftBeyond(20);
    await page.getByRole('button', { name: 'Stop' }).click();
    expect(await page.locator('.assistant').nth(1).textContent()).toContain(stoppedAt);
    expect(server.output()).toBe(`${url}\n`);
  }, 180_000);
});
