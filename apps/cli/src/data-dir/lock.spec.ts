import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { writeJsonFile } from './json-file';
import { claimFor, lockHolder, tryLock, withLock } from './lock';

let root, folder;
beforeEach(() => {
  root = mkdtempSync(join(tmpdir(), 'sessionlog-lock-'));
  folder = mkdtempSync(join(root, 'lock-'));
});
afterEach(() => rmSync(root, { recursive: true }));

it('names the holder until it releases', async () => {
  const lock = await tryLock(folder);
  expect(await tryLock(folder)).toEqual({ heldBy: process.pid });
  await lock.release();
  expect(await tryLock(folder)).toHaveProperty('release');
});

it("gives a killed holder's lock to exactly one of many", async () => {
  const holder = spawn('sleep', ['60']);
  await writeJsonFile(join(folder, '1'), await claimFor(holder.pid, folder));
  expect(await tryLock(folder)).toEqual({ heldBy: holder.pid });
  holder.kill('SIGKILL');
  await once(holder, 'exit');

  const outcomes = await Promise.all(Array.from({ length: 20 }, () => tryLock(folder)));
  expect(outcomes.filter((outcome) => 'release' in outcome)).toHaveLength(1);
});

it("is not held by another process that has the holder's id", async () => {
  const claim = await claimFor(process.pid, folder);
  await writeJsonFile(join(folder, '1'), { ...claim, process: { pid: process.pid, started: 'last year' } });
  expect(await tryLock(folder)).toHaveProperty('release');
});

it('is not held in a copy of the folder', async () => {
  await tryLock(folder);
  cpSync(folder, join(root, 'copy'), { recursive: true });
  expect(await tryLock(join(root, 'copy'))).toHaveProperty('release');
});

it('is not held by a claim that a power cut left empty', async () => {
  writeFileSync(join(folder, '1'), '');
  expect(await lockHolder(folder)).toBeUndefined();
  expect(await tryLock(folder)).toHaveProperty('release');
});

it('runs waiters one at a time', async () => {
  let count = 0;
  const increment = async () => {
    const seen = count;
    await writeJsonFile(join(root, 'work'), {});
    count = seen + 1;
  };
  await Promise.all(Array.from({ length: 8 }, () => withLock(folder, increment)));
  expect(count).toBe(8);
});
