import { ok } from 'node:assert';
import { housekeepingKey } from '#auth';
import { NoRoom } from '#broker';
import { DAY_MS, effectivePolicy, Outage, Refused, type SessionKey } from '#domain';
import type { Log } from '#log';
import { type Copy, newCopy } from './copy';
import { MemoryDrafts } from './memory-drafts';
import { MemoryProjection } from './memory-projection';
import { type Fate, logOn, MemoryStream } from './memory-stream';
import { Mender } from './mender';
import { advance, type Answer, IDLE_MS, MAX_AGE_MS, type Model, newModel } from './model';
import type { Random } from './random';

/** A session, what it should be, and what its clients remember. */
export interface Subject {
  key: SessionKey;
  /** Null while there is no such session. */
  model: Model | null;
  /** Counts the times that it was forgotten. */
  incarnation: number;
  tokens: { incarnation: number; epoch: number; lease: string }[];
  requests: object[];
  shares: { id: string; incarnation: string }[];
  /** The length of each draft, by its lease. */
  drafts: Record<string, number>;
  /** For each fork that was asked for, by its title: what the source had at some moment of the request. */
  forks: Record<string, Model['events'][]>;
  cursor?: { incarnation: number; seq: number; after: string };
}

/** Changes its copy of the model. A `code` refuses, `unchanged` stores nothing, and `forgotten` ends the session. */
type Expectation = (model: Model, exists: boolean) => Answer;

export class World {
  nowMs = Date.UTC(2030, 0, 1);
  window: { ms: number; unit: 'event' | 'generation' } = { ms: 300_000, unit: 'event' };
  readonly seen: Record<string, number> = {};
  readonly stream: MemoryStream;
  readonly standIns: MemoryStream;
  readonly projection: MemoryProjection;
  readonly copies: Copy[];
  readonly subjects: Subject[];
  /** Forks and families, which have no model of their own. */
  readonly others = new Map<string, SessionKey>();
  readonly draftStore = new MemoryDrafts();
  /** Lets another copy act between a decision and its publish. */
  race: ((busy: Copy) => Promise<void>) | null = null;
  raceChance = 0.1;
  calm = false;
  /** The log refuses all but what may use its reserve. */
  full = false;
  /** How many more publishes go into a link that has fallen silent. */
  silentFor = 0;
  /** The broker's removal watermark. */
  watermark = 0;
  readonly watermarks = {
    recent: async () => this.watermark,
    noteTombstone() {},
    raise: async (_, position) => (this.watermark = Math.max(this.watermark, position)),
  };
  readonly guard = { connectionEpoch: 1, confirm() {}, noteCheckpoint() {}, projectedThrough: () => 0 };
  readonly mender: Mender;
  readonly log: Log;
  private writing: { copy: Copy; onPublish(subject: string): () => void }[] = [];

  constructor(readonly random: Random) {
    this.stream = new MemoryStream({
      beforePublish: (subject) => this.beforePublish(subject),
      interrupts: () => !this.calm && random.chance(0.1),
    });
    this.standIns = new MemoryStream({
      beforePublish: async () => ({
        fate: this.calm ? 'stored' : random.weighted<Fate>({ stored: 8, dropped: 1, 'reply lost': 1 }),
        onStored() {},
      }),
      interrupts: () => !this.calm && random.chance(0.1),
    });
    // While a caller waits for a mend, the projector goes on too.
    const suspect = (address) => void this.mender.mend(address).then(() => this.projection.project(Infinity));
    this.log = Object.assign(logOn(this.stream, this.standIns), { suspect });
    this.projection = new MemoryProjection(this.log, this.stream, this.watermarks);
    this.mender = new Mender(this);
    this.copies = [this.newCopy(), this.newCopy()];
    this.subjects = ['ada', 'bob'].map((principal) => ({
      key: housekeepingKey({ tenant: 'acme', principal, ref: 'main' }),
      model: null,
      incarnation: 0,
      tokens: [],
      requests: [],
      shares: [],
      drafts: {},
      forks: {},
    }));
  }

  get policy() {
    const retention = { message_ttl_days: this.window.ms / DAY_MS, unit: this.window.unit };
    const reset = { mode: 'idle', idle_seconds: IDLE_MS / 1000, max_age_seconds: MAX_AGE_MS / 1000 } as const;
    return effectivePolicy({ retention, reset }, null);
  }

  newCopy(): Copy {
    return newCopy(this);
  }

  other({ key: { tenant, principal } }: Subject, ref: string): SessionKey {
    const key = housekeepingKey({ tenant, principal, ref });
    this.others.set(key.sessionHash, key);
    return key;
  }

  count(what: string): void {
    this.seen[what] = (this.seen[what] ?? 0) + 1;
  }

  /** A copy of the model, as a reader or a writer would find it now. */
  view({ model }: Subject): Model {
    const copy = model ?? newModel();
    return advance(
      { ...copy, events: [...copy.events], leaseEnds: [...copy.leaseEnds], lease: copy.lease && { ...copy.lease } },
      this.nowMs,
    );
  }

  /**
   * Makes a real write, and holds its answer against the model's. The model changes only when a commit lands, and only
   * a write that the model accepts may land. Gives the real answer, or null if the caller got none.
   */
  async write(copy: Copy, subject: Subject, expectation: Expectation, real: () => Promise<object>) {
    const predict = () => {
      const model = this.view(subject);
      return { model, answer: expectation(model, subject.model !== null) };
    };
    let stored: Answer | undefined;
    const onPublish = () => {
      const { model, answer } = predict();
      return () => {
        ok(!answer.code && !answer['unchanged'], `A write was stored, though the model says ${JSON.stringify(answer)}`);
        stored = answer;
        subject.model = answer['forgotten'] ? null : model;
        if (answer['forgotten']) subject.incarnation += 1;
      };
    };
    const outcome = await this.during(copy, onPublish, real);
    if (!outcome) return null;

    const { unchanged, forgotten, ...expected } = (stored ?? predict().answer) as Record<string, unknown>;
    ok(stored || unchanged || expected.code, `Nothing was stored, and the answer is ${JSON.stringify(outcome)}`);
    const got = Object.fromEntries(Object.keys(expected).map((name) => [name, outcome[name]]));
    expect({ ...got, code: outcome['code'] }).toEqual({ code: undefined, ...expected });
    this.count(String(expected.code ?? (expected.replayed ? 'replayed' : forgotten ? 'forgotten' : 'accepted')));
    return outcome;
  }

  /** For work whose commits change nothing that a caller sees, but for letting the session's time pass. */
  async maintain(copy: Copy, real: () => Promise<unknown>): Promise<void> {
    const onPublish = (name: string) => {
      const subject = this.subjects.find(({ key }) => name.endsWith(key.sessionHash));
      if (!subject) return () => undefined;
      const model = this.view(subject);
      return () => void (subject.model = model);
    };
    await this.during(copy, onPublish, real);
  }

  /** Gives the answer or the refusal, or null if the caller got none. */
  async during(copy: Copy, onPublish, real: () => Promise<unknown>): Promise<object | null> {
    this.writing.push({ copy, onPublish });
    try {
      return ((await real()) as object) ?? {};
    } catch (error) {
      if (error instanceof Refused) return error.refusal;
      // An older Postgres names commits that a mend has since moved.
      if (this.mender.saved && /keys cannot be loaded/.test(error.message)) return null;
      if (error instanceof NoRoom) return (this.count('no room'), null);
      if (error instanceof Outage && /no answer in time/.test(error.message)) return null;
      throw error;
    } finally {
      this.writing.pop();
    }
  }

  private async beforePublish(subject: string): Promise<{ fate: Fate; onStored: () => void }> {
    const { copy, onPublish } = this.writing.at(-1);
    const onStored = onPublish(subject);
    if (this.calm) return { fate: 'stored', onStored };
    if (this.silentFor-- > 0) return { fate: this.random.pick(['dropped', 'late']), onStored };
    if (this.writing.length === 1 && this.random.chance(this.raceChance)) await this.race?.(copy);
    const fate = this.random.weighted<Fate>({ stored: 20, dropped: 1, 'reply lost': 2, late: 2 });
    this.count(fate);
    return { fate, onStored };
  }
}
