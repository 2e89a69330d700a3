// The specs of version 6, with version 7 in its place, also for the adapter.
import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { runInThisContext } from 'node:vm';

const folder = join(__dirname, 'ai-7');
if (!existsSync(join(folder, 'node_modules'))) execFileSync('npm', ['ci', '--silent'], { cwd: folder });

// It is ESM only, which Node can require and jest cannot. The `process` of a spec gives jest's `require`.
const load = runInThisContext('process').getBuiltinModule('module').createRequire(join(folder, 'package.json'));
for (const name of ['ai', 'ai/test', 'zod']) jest.doMock(name, () => load(name));
for (const name of ['answers', 'chats', 'recordings']) jest.requireActual(`./ai-sdk/${name}`);

it('runs on version 7', () => {
  expect(load('ai/package.json').version).toMatch(/^7\./);
  expect(jest.requireMock('ai').streamText).toBe(load('ai').streamText);
});
