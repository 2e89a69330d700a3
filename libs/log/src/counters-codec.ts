import type { Counters } from '#domain';

/** Eleven u48 numbers, in which 0 stands for a time that is not set, then these flags as u8. */
const WIDTH = 6;
const SOFT_REASON_IDLE = 1;
const RENEWAL_ONLY = 2;
export const COUNTERS_BYTES = 11 * WIDTH + 1;

export function writeCounters(bytes: Buffer, start: number, counters: Counters): void {
  const numbers = [
    counters.commit,
    counters.atMs,
    counters.lastSeq,
    counters.nonce,
    counters.generation,
    counters.lastEventAtMs,
    counters.firstActiveAtMs,
    counters.lastActiveAtMs,
    counters.leaseExpiresAtMs,
    counters.maxAgeAtMs,
    counters.softAtMs,
  ];
  let at = start;
  for (const value of numbers) at = bytes.writeUIntBE(value ?? 0, at, WIDTH);
  bytes[at] = (counters.softReason === 'idle' ? SOFT_REASON_IDLE : 0) | (counters.renewalOnly ? RENEWAL_ONLY : 0);
}

export function readCounters(bytes: Buffer, start: number): Counters {
  const number = (index: number) => bytes.readUIntBE(start + index * WIDTH, WIDTH);
  const flags = bytes[start + 11 * WIDTH] as number;
  const counters: Counters = {
    commit: number(0),
    atMs: number(1),
    lastSeq: number(2),
    nonce: number(3),
    generation: number(4),
    lastEventAtMs: number(5) || null,
    firstActiveAtMs: number(6) || null,
    lastActiveAtMs: number(7) || null,
    leaseExpiresAtMs: number(8) || null,
    maxAgeAtMs: number(9) || null,
    softAtMs: number(10) || null,
    softReason: flags & SOFT_REASON_IDLE ? 'idle' : 'daily',
  };
  return flags & RENEWAL_ONLY ? { ...counters, renewalOnly: true } : counters;
}
