import { Injectable } from '@nestjs/common';
import {
  isRefusal,
  limits,
  noSuchSession,
  redact,
  type RedactedFact,
  redactionsOf,
  Refused,
  refuseRedaction,
  type Replacement,
  type Session,
  type SessionKey,
  type Preconditions,
  refuseChanged,
} from '#domain';
import type { AuditRecord } from '#governance';
import { Diverged, SessionWriter } from '#log';
import { Histories, type History } from '#projections';

/** What a redaction would change, and the `basis` on which that holds. */
type Found = Omit<RedactedFact, 'fact'> & { readonly basis: string };

const PAGE = { order: 'asc', filter: null, events: limits.eventsPerRequest, bytes: limits.pageBytes } as const;

/** Appends leave it as it is, so a busy session can be redacted. */
const basisOf = (session: Session) =>
  [session.attributes.incarnation, session.attributes.removed.throughSeq, redactionsOf(session)].join();

/** Only records redactions, which makes the events unreadable. `Replacements` destroys the bytes. */
@Injectable()
export class Redactions {
  constructor(
    private readonly writer: SessionWriter,
    private readonly histories: Histories,
  ) {}

  record(audit: AuditRecord, key: SessionKey, asked: readonly number[], given: Preconditions = {}): Promise<Session> {
    const seqs = [...new Set(asked)].sort((a, b) => a - b);
    audit.note({ seqs });
    let found: Found | undefined;
    return this.writer.decide(key, async (session, { nowMs }) => {
      const refusal = refuseRedaction(session, seqs) ?? refuseChanged(session, given, nowMs);
      if (!session || refusal) return refusal ?? noSuchSession;
      // If the history is ahead of `session`, the write's condition fails, and this runs again.
      if (found?.basis !== basisOf(session)) found = await this.find(key, seqs);
      const decision = redact(session, { nowMs, found });
      audit.note({ events: found.seqs.length });
      if (!isRefusal(decision) && decision.facts.length > 0) await audit.begin();
      return decision;
    });
  }

  /** A page at a time, since a thousand events may lie in as many large commits. */
  private async find(key: SessionKey, seqs: readonly number[]): Promise<Found> {
    const found = { seqs: [] as number[], replaced: [] as Replacement[], basis: '' };
    for (let left = seqs; left.length > 0;) {
      const page = await this.histories.read(key, (history) => {
        if (!history) throw new Refused(noSuchSession);
        return findInPage(history, left);
      });
      if (found.basis && found.basis !== page.basis) return this.find(key, seqs);
      found.basis = page.basis;
      found.seqs.push(...page.seqs);
      found.replaced.push(...page.replaced);
      left = left.filter((seq) => seq > page.throughSeq);
    }
    return found;
  }
}

/** Also events that the window only hides, since a longer one would bring them back. */
async function findInPage(history: History, asked: readonly number[]): Promise<Found & { throughSeq: number }> {
  const { attributes, counters } = history.session;
  const kept = asked.filter((seq) => seq > attributes.removed.throughSeq && seq <= counters.lastSeq);
  const found = { seqs: [] as number[], replaced: [] as Replacement[], basis: basisOf(history.session) };
  const [fromSeq, toSeq] = [kept[0], kept.at(-1)];
  if (!fromSeq || !toSeq) return { ...found, throughSeq: Infinity };

  let throughSeq = fromSeq - 1;
  for (const commit of await history.commits({ ...PAGE, fromSeq, toSeq })) {
    if (commit.firstSeq > throughSeq + 1) break;
    const { commit: number, lastSeq } = commit.counters;
    const spans = commit.eventSpans();
    const seqs = kept.filter((seq) => {
      const span = spans[seq - commit.firstSeq];
      return span && !commit.label(span).redacted;
    });
    const seal = seqs.length > 0 && commit.redacted(new Set(seqs)).seal;
    if (seal) found.replaced.push({ commit: number, lastSeq, seal });
    found.seqs.push(...seqs);
    throughSeq = lastSeq;
  }
  if (throughSeq < fromSeq) throw new Diverged();
  return { ...found, throughSeq };
}
