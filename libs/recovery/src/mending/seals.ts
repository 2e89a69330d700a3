import type { Placed } from './copies';

/** What the redactions among some commits say of those that they have changed. */
export class Seals {
  readonly redactedSeqs = new Set<number>();
  private readonly recorded = new Set<string>();
  /** By the number of a changed commit, oldest first. */
  private readonly versions = new Map<number, string[]>();

  constructor(commits: readonly Placed[]) {
    for (const { seqs, replaced } of commits.flatMap(({ redaction }) => redaction ?? [])) {
      for (const seq of seqs) this.redactedSeqs.add(seq);
      for (const { commit, seal } of replaced) {
        this.recorded.add(seal);
        this.versions.set(commit, [...(this.versions.get(commit) ?? []), seal]);
      }
    }
  }

  /** A stand-in has its original's hash, so only the record of a redaction proves what it holds. */
  readonly proves = ({ seal }: Placed): boolean => seal === null || this.recorded.has(seal);

  /** It still holds something that these redactions have removed. */
  readonly isOutdated = ({ commit, seal }: Placed): boolean => {
    const versions = this.versions.get(commit);
    return versions !== undefined && (seal === null || versions.slice(0, -1).includes(seal));
  };

  /** Null for a commit that no redaction has changed. */
  latest(commit: number): string | null {
    return this.versions.get(commit)?.at(-1) ?? null;
  }
}
