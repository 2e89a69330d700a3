import { randomUUID } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

export const newTenant = () => `tenant-${randomUUID()}`;

/** Holds all that a run writes. Under jest the global set-up makes it, and the workers inherit its name. */
export function scratchRoot(): string {
  if (!process.env.TEST_SCRATCH) {
    const root = mkdtempSync(join(tmpdir(), 'sessionlog-test-'));
    process.once('exit', () => rmSync(root, { recursive: true, force: true, maxRetries: 3 }));
    process.env.TEST_SCRATCH = root;
  }
  return process.env.TEST_SCRATCH;
}

/** A new folder that is removed when the run ends. */
export function tempDir(): string {
  return mkdtempSync(join(scratchRoot(), 'dir-'));
}
