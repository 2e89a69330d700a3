import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { rm, statfs, writeFile } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Layout } from '../data-dir/layout';
import { messageOf, printProgress } from '../output';

const MIB = 2 ** 20;
/** Enough for a new WAL segment, a few of JetStream's blocks, and the erasures that free more. */
const BALLAST_MIB = 48;
const FULL_BELOW_BYTES = 8 * MIB;
const LOOK_EVERY_MS = 500;

async function freeBytes({ root }: Layout): Promise<number> {
  const { bavail, bsize } = await statfs(root);
  return bavail * bsize;
}

/** On a disk that something else has filled, neither server can write, and so nothing could be erased. */
export async function dropBallastIfFull(layout: Layout): Promise<{ full: boolean }> {
  const full = (await freeBytes(layout)) < FULL_BELOW_BYTES;
  if (full && existsSync(layout.ballast)) {
    await rm(layout.ballast, { force: true });
    printProgress(`The disk is full. Removed ${layout.ballast}, so that sessions can be erased or pruned.`);
  }
  return { full };
}

/** Lays the ballast whenever there is ample room, and drops it when there is none. Returns the function that stops it. */
export function keepBallast(layout: Layout, onRoomAgain: () => Promise<void> | undefined): () => Promise<void> {
  const stopping = new AbortController();
  let wasFull = false;

  async function look(): Promise<void> {
    const { full } = await dropBallastIfFull(layout);
    if (wasFull && !full) await onRoomAgain();
    wasFull = full;
    if (existsSync(layout.ballast) || (await freeBytes(layout)) < 3 * BALLAST_MIB * MIB) return;
    // Zeros would take no room on a file system that compresses.
    const filling = Array<Buffer>(BALLAST_MIB).fill(randomBytes(MIB));
    await writeFile(layout.ballast, filling, { mode: 0o600 });
  }

  async function run({ signal }: AbortController): Promise<void> {
    for (let complaint = ''; await sleep(LOOK_EVERY_MS, true, { signal }).catch(() => false);) {
      await look().catch((error: unknown) => {
        if (messageOf(error) !== complaint) printProgress(`Cannot keep the ballast: ${(complaint = messageOf(error))}`);
      });
    }
  }

  const running = run(stopping);
  return () => {
    stopping.abort();
    return running;
  };
}
