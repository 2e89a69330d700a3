import { Injectable } from '@nestjs/common';
import { Uploads } from '#blobs';
import {
  abandonFork,
  beginFork,
  blobsOf,
  canFinishFrom,
  copyIntoFork,
  type Decision,
  finishFork,
  type ForkRequest,
  isRefusal,
  limits,
  type Moment,
  noShare,
  noSuchSession,
  orThrow,
  Outage,
  rangeToCopy,
  Refused,
  rejoinFork,
  type Session,
  type SessionKey,
  visible,
} from '#domain';
import { Policies } from '#governance';
import { Commit, Diverged, type NewCommit, newNonce, SessionWriter } from '#log';
import { Histories } from '#projections';
import { Shares } from '#shares';

/** Each holds one page of its source. */
const FORKS_AT_ONCE = 8;
const PAGE = { order: 'asc', filter: null, events: 2000, bytes: limits.pageBytes } as const;
const MOST_PLANS = 3;

/**
 * A fork is a copy, one commit for each of the source's, which becomes visible with its last. All that it takes to go on
 * is in its first commit. So the same request finishes one that was cut off, and a sweep forgets one that nobody does.
 */
@Injectable()
export class Forks {
  private readonly places = new Shares({ capacity: FORKS_AT_ONCE, refusal: (over) => noShare('forks', over) });

  constructor(
    private readonly writer: SessionWriter,
    private readonly histories: Histories,
    private readonly policies: Policies,
    private readonly uploads: Uploads,
  ) {}

  fork(source: SessionKey, target: SessionKey, request: ForkRequest): Promise<Session> {
    return this.places.run(source.tenantHash, async () => {
      for (let plan = 0; plan < MOST_PLANS; plan++) {
        const begun = await this.begin(source, target, request);
        const finished = await this.copy(source, target, begun).catch(async (error: unknown) => {
          if (error instanceof Refused) await this.abandon(target, begun);
          throw error;
        });
        if (finished) return finished;
        // The next plan says what is gone, or takes what is left.
        await this.abandon(target, begun);
      }
      throw new Outage('Events were removed faster than they could be copied. No fork was made.');
    });
  }

  private async begin(source: SessionKey, target: SessionKey, request: ForkRequest): Promise<Session> {
    const { result } = await this.writer.write<Decision>(target, async ({ session }, context) => {
      if (session) return { newCommit: null, result: rejoinFork(session, request) };
      const parent = await this.writer.parentFor(target, null, request.create);
      const found = await this.findExcerpt(source, request);
      const decision = isRefusal(found) ? found : beginFork({ ...context, ...found, request, parent });
      return { newCommit: isRefusal(decision) ? null : { change: decision }, result: decision };
    });
    return orThrow(result).session;
  }

  /** A refusal is returned, not thrown, so that the writer first makes sure that the target is not there after all. */
  private async findExcerpt(source: SessionKey, { through_seq }: ForkRequest) {
    const { retention } = await this.policies.of(source);
    return this.histories.read(source, async (history) => {
      if (!history) return noSuchSession;
      const excerpt = await history.excerpt(retention, through_seq);
      if (isRefusal(excerpt)) return excerpt;
      return { source: history.session, excerpt, firstAtMs: await history.timeOf(excerpt.keptFromSeq) };
    });
  }

  /** Null if the source has lost what is still to be copied, or if the fork has been given up meanwhile. */
  private async copy(source: SessionKey, target: SessionKey, begun: Session): Promise<Session | null> {
    let fork: Session | null = begun;
    const copiedBlobs = new Set<string>();
    while (fork && !visible(fork)) {
      const commits = await this.nextCommits(source, fork);
      if (!commits) return null;
      if (commits.length === 0) fork = await this.step(target, begun, finishing);
      for (const commit of commits) {
        if (!fork) break;
        const { fromSeq, toSeq } = rangeToCopy(fork);
        for (const { id } of commit.blobNames().filter(({ seq }) => seq >= fromSeq && seq <= toSeq)) {
          if (!copiedBlobs.has(id)) await this.uploads.copy(source, target, id);
          copiedBlobs.add(id);
        }
        fork = await this.step(target, begun, copying(commit));
      }
    }
    return fork;
  }

  /** Empty once all is copied. */
  private async nextCommits(source: SessionKey, fork: Session): Promise<Commit[] | null> {
    const { retention } = await this.policies.of(source);
    const range = rangeToCopy(fork);
    return this.histories.read(source, async (history) => {
      if (!history || !canFinishFrom(history.session, fork)) return null;
      if (range.fromSeq > range.toSeq) return [];
      if (range.fromSeq <= (await history.goneThroughSeq(retention))) return null;
      const commits = await history.commits({ ...range, ...PAGE });
      if ((commits[0]?.firstSeq ?? Infinity) > range.fromSeq) throw new Diverged();
      return commits;
    });
  }

  /** Another request may be copying the same fork, so each step looks at how far that has come. */
  private async step(target: SessionKey, begun: Session, plan: Step): Promise<Session | null> {
    const { after } = await this.writer.write(target, async ({ session, position }, moment) => {
      const copying = session && isSameSession(session, begun) && !visible(session);
      const newCommit = copying ? plan(session, moment) : null;
      const blobs = newCommit?.events?.flatMap(blobsOf) ?? [];
      if (blobs.length > 0) await this.uploads.claim(target, position, blobs);
      return { newCommit, result: null };
    });
    return after.session && isSameSession(after.session, begun) ? after.session : null;
  }

  private async abandon(target: SessionKey, begun: Session): Promise<void> {
    await this.step(target, begun, (fork, { nowMs }) => ({ change: abandonFork(fork, nowMs) }));
  }
}

type Step = (fork: Session, moment: Moment) => NewCommit | null;

const isSameSession = (a: Session, b: Session) => a.attributes.incarnation === b.attributes.incarnation;

const finishing: Step = (fork, moment) => {
  const { fromSeq, toSeq } = rangeToCopy(fork);
  return fromSeq > toSeq ? { change: finishFork(fork, moment) } : null;
};

function copying(commit: Commit): Step {
  return (fork, { nowMs }) => {
    const { fromSeq, toSeq } = rangeToCopy(fork);
    const events =
      fromSeq < commit.firstSeq ? [] : commit.events().slice(fromSeq - commit.firstSeq, toSeq - commit.firstSeq + 1);
    const redacted = events.filter((event) => event.redacted).length;
    const command = { nowMs, atMs: commit.counters.atMs, count: events.length, redacted, nonce: newNonce() };
    return events.length > 0 ? { change: copyIntoFork(fork, command), events } : null;
  };
}
