import { execFile, spawn } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { eventually, newTenant, runCli, sharedStack, tempDir } from '../../support';

const cwd = join(__dirname, '../../..');
const node = (...args) => promisify(execFile)(process.execPath, args, { cwd });
const children = [];
let connectionFile, env;

function start(script) {
  const child = spawn(process.execPath, [script, connectionFile], { cwd });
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
