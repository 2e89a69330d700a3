import { Injectable } from '@nestjs/common';
import { LRUCache } from 'lru-cache';
import type { RedactedFact, Replacement, Session, SessionAddress } from '#domain';
import { Diverged, Log, type StandInKey } from '#log';
import { Housekeeping } from '#projections';

const MOST_UNDER_WAY = 1000;

/** Carries redactions out in the log. Each step can be repeated, and none can bring back what another has removed. */
@Injectable()
export class Replacements {
  /** How many commits of a redaction are done, so that its next turn need not look at those again. */
  private readonly progress = new LRUCache<string, number>({ max: MOST_UNDER_WAY });

  constructor(
    private readonly log: Log,
    private readonly housekeeping: Housekeeping,
  ) {}

  /** Replaces each commit that the redaction changes with its stand-in. False if the time ran out first. */
  async replaceAll(record: StandInKey, fact: RedactedFact, session: Session, endAtMs: number): Promise<boolean> {
    const [id, seqs] = [`${record.incarnation}.${record.commit}`, new Set(fact.seqs)];
    let done = this.progress.get(id) ?? 0;
    this.progress.delete(id);
    for (const replacement of fact.replaced.slice(done)) {
      if (replacement.commit >= session.attributes.removed.firstCommit)
        await this.replace({ ...record, commit: replacement.commit }, replacement, seqs);
      if (++done === fact.replaced.length || performance.now() < endAtMs) continue;
      this.progress.set(id, done);
      return false;
    }
    return true;
  }

  /** Destroys the stand-ins of commits that `session` does not retain. False if the time ran out first. */
  async destroyRemoved(address: SessionAddress, load: () => Promise<Session | null>, endAtMs: number) {
    const keys = await this.log.standIns.list(address);
    // Only a state from after the list knows of all that is in it.
    const attributes = keys.length > 0 ? (await load())?.attributes : undefined;
    for (const key of keys) {
      if (key.incarnation === attributes?.incarnation && key.commit >= attributes.removed.firstCommit) continue;
      await this.log.standIns.destroy(key);
      if (performance.now() > endAtMs) return false;
    }
    return true;
  }

  /** The stand-in is made from the log's own copy: Postgres may be an older one, with more in it. */
  private async replace(key: StandInKey, replacement: Replacement, seqs: ReadonlySet<number>): Promise<void> {
    const { standIns } = this.log;
    const position = (await this.housekeeping.positionOf(key.sessionHash, replacement)) ?? 0;
    const there = position > 0 ? await this.log.commitAt(key, position) : null;
    const original = there?.counters.commit === key.commit ? there : null;
    // A mend has put the stand-in itself into the session's subject.
    if (original && original.redacted(seqs) === original) return standIns.destroy(key);

    const stored = await standIns.get(key);
    const standIn = (stored ?? original)?.redacted(seqs);
    if (!standIn || standIn !== stored) {
      if (standIn?.seal !== replacement.seal) {
        this.log.suspect(key);
        throw new Diverged();
      }
      await standIns.put(key, standIn);
    }
    await standIns.destroy(key, { keepLatest: true });
    if (original) await this.log.locate(key).stream.erase(position);
  }
}
