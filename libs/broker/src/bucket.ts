import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import { Outage, type UnknownReason } from '#domain';
import { parseJson } from '#json';
import { FairCache } from '#shares';
import { type BucketEntry, differences, entryOf, reconcile, type SecondCopy, subjectOf } from './bucket-copy';
import type { Bus } from './bus';
import type { Logger } from './host';
import { Stream } from './stream';
import { notices } from './subjects';

const FORMAT = 1;
const ofKnownFormat = z.looseObject({ format: z.literal(FORMAT) });
const MOST_UPDATE_ATTEMPTS = 20;
const CACHE_BYTES = 16 * 1024 * 1024;
/** Most entries say that there is no value, and a value is a few small members. */
const ENTRY_BYTES = 256;
// A cached value is served only if the bucket was seen unchanged this recently. Checking starts earlier, in the
// background, so that a busy service never waits for it.
export const BUCKET_TRUST_MS = 600;
const RECHECK_MS = 250;
/** How long a change waits for its second copy, before it leaves that for later. */
const SAVE_PATIENCE_MS = 2000;

const MOST_ANNOUNCED = 10_000;
const MOST_LOOKED_UP = 100;

interface Sighting {
  readonly connectionEpoch: number;
  readonly created: string;
  readonly firstPosition: number;
  readonly lastPosition: number;
  readonly messages: number;
}

/** No key is ever deleted, so a bucket that has lost nothing only grows. A restarted broker may have an older store. */
const mayHaveLost = (before: Sighting | null, now: Sighting) =>
  before?.connectionEpoch !== now.connectionEpoch ||
  before.created !== now.created ||
  before.lastPosition > now.lastPosition ||
  before.messages > now.messages ||
  // What was written since may have been purged with the rest.
  (now.firstPosition > before.lastPosition && now.messages < now.lastPosition - before.lastPosition);

export type CopiedBucket = Pick<Bucket<object>, 'name' | 'keepSecondCopy' | 'upkeep' | 'reconcile' | 'differences'>;

/**
 * A key-value bucket of JSON records, cached so that a change is in force everywhere within a second. The client's own
 * `watch` cannot give that bound: a watcher that has been cut off looks like one of a bucket that has not changed.
 */
export class Bucket<Value extends object> {
  private readonly cache = new FairCache<Promise<Value | null>>(CACHE_BYTES);
  /** The positions of the changes that were announced since the last check. */
  private readonly announced = new Set<number>();
  private readonly stream: Stream;
  private second: { copy: SecondCopy; logger: Logger } | null = null;
  private unsaved = false;
  private seen: Sighting | null = null;
  private forgotten = 0;
  private checkedAtMs = -Infinity;
  private checking: Promise<void> | null = null;

  constructor(
    private readonly bus: Bus,
    readonly name: string,
    private readonly codec: z.ZodType<Value>,
    private readonly reason?: UnknownReason,
  ) {
    this.stream = new Stream(bus, `KV_${name}`, false);
    bus.subscribe(notices.bucketChanged(name), (text) => this.hear(text.toString()));
    bus.onConnectionChange(() => (this.checkedAtMs = -Infinity));
  }

  /** From now on, a bucket that may have lost entries gives no answer until it has been held against the copy. */
  keepSecondCopy(copy: SecondCopy, logger: Logger): void {
    this.second = { copy, logger };
    [this.seen, this.checkedAtMs] = [null, -Infinity];
  }

  /** The value keeps its identity until it changes. It takes room in the cache from `tenantHash`'s share. */
  async get(key: string, tenantHash = ''): Promise<Value | null> {
    const check = this.pendingCheck();
    if (check) await check;
    let value = this.cache.get(key);
    if (!value) {
      this.cache.set(tenantHash, key, (value = this.read(key)), ENTRY_BYTES);
      value.catch(() => this.cache.delete(key));
    }
    return value;
  }

  /** While this stays the same, so does every answer of `get`. */
  async revision(): Promise<number> {
    const check = this.pendingCheck();
    if (check) await check;
    return this.forgotten;
  }

  /** Never from the cache. */
  async read(key: string): Promise<Value | null> {
    return (await this.entry(key)).value;
  }

  /** If `change` returns the value that it was given, nothing is written. */
  async update(key: string, change: (current: Value | null) => Value): Promise<Value> {
    for (let attempt = 0; attempt < MOST_UPDATE_ATTEMPTS; attempt++) {
      const { value, entry, position } = await this.entry(key);
      const changed = change(value);
      if (changed === value) {
        // This may be the retry of a change whose maker never heard that it was stored, and so never saved it.
        if (entry) await this.save(entry);
        return changed;
      }
      // With the time in it, a version is higher also than any that both copies have lost, and one may get back.
      const version = Math.max((entry?.version ?? 0) + 1, Date.now());
      const record = JSON.stringify({ ...changed, format: FORMAT, version });
      const stored = await this.stream
        .force(subjectOf(this.name, key), Buffer.from(record), position)
        .catch((error: unknown) => {
          this.unsaved = true;
          throw error;
        });
      if (stored === null) continue;
      this.announce(`${stored} ${key}`);
      if (!this.second) return changed;

      await this.save({ key, version, record });
      // Only a count that has this entry in it can show its loss.
      await this.checkAnew().catch(() => undefined);
      // The bucket may have been lost, and restored without this entry, before it was saved.
      if (((await this.entry(key)).entry?.version ?? 0) >= version) return changed;
    }
    throw this.outage('too many conflicting updates');
  }

  /** Notices a loss also while nobody asks, and saves what could not be saved at its time. */
  async upkeep(): Promise<void> {
    await this.pendingCheck();
    if (this.unsaved) await this.reconcile();
  }

  /** Gives each of the two copies what only the other has. */
  async reconcile(): Promise<void> {
    if (!this.second) return;
    this.unsaved = false;
    const entries = await reconcile(this.bus, this.stream, this.name, this.second.copy).catch((error: unknown) => {
      this.unsaved = true;
      throw error;
    });
    if (entries === 0) return;
    this.second.logger.warn({ bucket: this.name, entries }, 'Restored entries of a bucket from Postgres');
    this.announce();
  }

  /** The entries that it lacks and the second copy has, and those that only it has. */
  async differences(): Promise<{ lost: BucketEntry[]; unsaved: BucketEntry[] }> {
    return this.second ? differences(this.bus, this.stream, this.name, this.second.copy) : { lost: [], unsaved: [] };
  }

  private async save(entry: BucketEntry): Promise<void> {
    const saved = this.second?.copy.save(this.name, [entry]).catch(() => (this.unsaved = true));
    await Promise.race([saved, sleep(SAVE_PATIENCE_MS, undefined, { ref: false })]);
  }

  private async entry(key: string): Promise<{ value: Value | null; entry: BucketEntry | null; position: number }> {
    try {
      await this.pendingCheck();
      const { forgotten } = this;
      let message = await this.stream.last(subjectOf(this.name, key));
      if (this.second && !entryOf(key, message?.bytes)) {
        // It may have been lost since the last check.
        const checked = this.checkAnew();
        // NATS counts an entry that fails its checksum, but does not give it.
        const [, count] = await Promise.all([checked, this.stream.countMessages(subjectOf(this.name, key))]);
        if (count > 0 && !entryOf(key, (await this.stream.last(subjectOf(this.name, key)))?.bytes))
          await this.reconcile();
        if (count > 0 || forgotten !== this.forgotten) message = await this.stream.last(subjectOf(this.name, key));
      }
      // NATS's own tools delete a key by storing an empty value.
      if (!message?.bytes.length) return { value: null, entry: null, position: message?.position ?? 0 };
      const value = this.codec.parse(ofKnownFormat.parse(parseJson(message.bytes)));
      return { value, entry: entryOf(key, message.bytes), position: message.position };
    } catch (error) {
      throw this.outage(error);
    }
  }

  /** What must be waited for before the cache may be used, if anything. */
  private pendingCheck(): Promise<void> | null {
    const ageMs = performance.now() - this.checkedAtMs;
    const checking = ageMs > RECHECK_MS ? this.check() : null;
    return ageMs > BUCKET_TRUST_MS ? checking : null;
  }

  private announce(notice = ''): void {
    this.hear(notice);
    this.bus.notify(notices.bucketChanged(this.name), notice);
  }

  private hear(notice: string): void {
    const [position, key] = notice.split(' ');
    if (this.announced.size < MOST_ANNOUNCED) this.announced.add(Number(position));
    this.forget(key);
  }

  /** Without a key, all of them. */
  private forget(key?: string): void {
    if (key === undefined) this.cache.clear();
    else this.cache.delete(key);
    this.forgotten += 1;
  }

  /** For the changes whose notice was lost, or is still on its way. */
  private async forgetUnannounced(afterPosition: number, lastPosition: number): Promise<void> {
    const unannounced: number[] = [];
    for (let position = afterPosition + 1; position <= lastPosition; position++) {
      if (!this.announced.has(position) && unannounced.push(position) > MOST_LOOKED_UP) return this.forget();
    }
    for (const message of await Promise.all(unannounced.map((position) => this.stream.at(position)))) {
      // Of one that has been replaced already, the key is not known.
      this.forget(message?.subject.slice(subjectOf(this.name, '').length));
    }
  }

  private checkAnew(): Promise<void> {
    return (this.checking ?? Promise.resolve()).then(() => this.check());
  }

  private check(): Promise<void> {
    if (!this.checking) {
      this.checking = this.look()
        .catch((error: unknown) => Promise.reject(this.outage(error)))
        .finally(() => (this.checking = null));
      this.checking.catch(() => undefined);
    }
    return this.checking;
  }

  private async look(): Promise<void> {
    for (;;) {
      const [startedAtMs, connectionEpoch] = [performance.now(), this.bus.connectionEpoch];
      const { created, state } = await this.stream.info();
      const now = {
        connectionEpoch,
        created,
        firstPosition: state.first_seq,
        lastPosition: state.last_seq,
        messages: state.messages,
      };
      const suspect = mayHaveLost(this.seen, now);
      if (suspect) this.forget();
      else await this.forgetUnannounced(this.seen?.lastPosition ?? 0, now.lastPosition);
      for (const position of this.announced)
        if (suspect || position <= now.lastPosition) this.announced.delete(position);
      if (!suspect || !this.second) {
        [this.seen, this.checkedAtMs] = [now, startedAtMs];
        return;
      }
      [this.seen, this.checkedAtMs] = [null, -Infinity];
      await this.reconcile();
      this.seen = now;
    }
  }

  private outage(cause: unknown): Outage {
    return new Outage(`The bucket ${this.name} cannot be used.`, cause, this.reason);
  }
}
