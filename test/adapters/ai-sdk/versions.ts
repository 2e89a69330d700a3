import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { runInThisContext } from 'node:vm';

const folder = join(__dirname, '../ai-versions');

/** Runs these suites with a package of `ai-versions` in the place of `ai`, also for the adapter. */
export function runWith(name: string, version: RegExp, suites: string[]): void {
  // Version 7 is ESM only, which Node can require and jest cannot. The `process` of a spec gives jest's `require`.
  const load = runInThisContext('process').getBuiltinModule('module').createRequire(join(folder, 'package.json'));
  if (!existsSync(join(folder, 'node_modules/.package-lock.json'))) {
    execFileSync('npm', ['ci', '--silent', '--prefer-offline'], { cwd: folder });
  }
  jest.doMock('ai', () => load(name));
  jest.doMock('ai/test', () => load(`${name}/test`));
  jest.doMock('zod', () => load('zod'));
  for (const suite of suites) jest.requireActual(`./${suite}`);

  it(`runs on ${version}`, () => {
    expect(load(`${name}/package.json`).version).toMatch(version);
    expect(jest.requireMock('ai').streamText).toBe(load(name).streamText);
  });
}
