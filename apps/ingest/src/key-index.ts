import { limits } from '#domain';
import type { Receipt } from '#log';

/** Trimming moves every entry, so it is done only now and then. */
const SLACK = 200;

/**
 * Which commit holds each of a session's latest idempotency keys. It keeps 48 bits of a key's hash: the commit
 * itself has all of it, and is read before any answer is replayed.
 */
export class KeyIndex {
  /** The last commit that has been taken in, and its position. */
  commit = 0;
  position = 0;
  private prefixes: number[] = [];
  private positions: number[] = [];

  constructor(
    readonly incarnation: string,
    readonly connectionEpoch: number,
  ) {}

  get bytes(): number {
    return 512 + 24 * this.prefixes.length;
  }

  add(position: number, receipts: readonly Receipt[]): void {
    for (const { keyHash } of receipts) {
      this.prefixes.push(prefixOf(keyHash));
      this.positions.push(position);
    }
    if (this.prefixes.length > limits.rememberedAppends + SLACK) this.keepLast(limits.rememberedAppends);
  }

  keepLast(count: number): void {
    this.prefixes = this.prefixes.slice(this.prefixes.length - count);
    this.positions = this.positions.slice(this.positions.length - count);
  }

  positionOf(keyHash: string): number | undefined {
    return this.positions[this.prefixes.lastIndexOf(prefixOf(keyHash))];
  }
}

const prefixOf = (keyHash: string) => Number.parseInt(keyHash.slice(0, 12), 16);
