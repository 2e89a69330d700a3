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
  private commits: number[] = [];

  constructor(
    readonly incarnation: string,
    readonly connectionEpoch: number,
  ) {}

  get bytes(): number {
    return 512 + 32 * this.prefixes.length;
  }

  add(position: number, commit: number, receipts: readonly Receipt[]): void {
    for (const { keyHash } of receipts) {
      this.prefixes.push(prefixOf(keyHash));
      this.positions.push(position);
      this.commits.push(commit);
    }
    if (this.prefixes.length > limits.rememberedAppends + SLACK) this.keepLast(limits.rememberedAppends);
  }

  keepLast(count: number): void {
    this.prefixes = this.prefixes.slice(this.prefixes.length - count);
    this.positions = this.positions.slice(this.positions.length - count);
    this.commits = this.commits.slice(this.commits.length - count);
  }

  placeOf(keyHash: string): { position: number; commit: number } | undefined {
    const index = this.prefixes.lastIndexOf(prefixOf(keyHash));
    const [position, commit] = [this.positions[index], this.commits[index]];
    return position === undefined || commit === undefined ? undefined : { position, commit };
  }
}

const prefixOf = (keyHash: string) => Number.parseInt(keyHash.slice(0, 12), 16);
