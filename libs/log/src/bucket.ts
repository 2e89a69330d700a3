import { LRUCache } from 'lru-cache';
import { isRecord, Outage, type UnknownReason } from '#domain';
import type { Bus } from './bus';
import { Stream } from './stream';
import { notices } from './subjects';

const FORMAT = 1;
const MOST_UPDATE_ATTEMPTS = 20;
const CACHE_BYTES = 16 * 1024 * 1024;
/** Most entries say that there is no value, and a value is a few small members. */
const ENTRY_BYTES = 256;
// A cached value is served only if the bucket was seen unchanged this recently. Checking starts earlier, in the
// background, so that a busy service never waits for it.
const TRUST_MS = 600;
const RECHECK_MS = 250;

/** A key-value bucket of JSON records, cached so that a change is in force everywhere within a second. */
export class Bucket<Value extends object> {
  private readonly cache = new LRUCache<string, Promise<Value | null>>({ maxSize: CACHE_BYTES });
  private readonly stream: Stream;
  private version = '';
  private forgotten = 0;
  private checkedAtMs = -Infinity;
  private checking: Promise<void> | null = null;

  constructor(
    private readonly bus: Bus,
    private readonly name: string,
    private readonly isValue: (record: Record<string, unknown>) => boolean,
    private readonly reason?: UnknownReason,
  ) {
    this.stream = new Stream(bus, `KV_${name}`, false);
    bus.subscribe(notices.bucketChanged(name), () => this.forget());
  }

  /** The value keeps its identity until the bucket changes. */
  async get(key: string): Promise<Value | null> {
    const doubt = this.doubt();
    if (doubt) await doubt;
    let value = this.cache.get(key);
    if (!value) {
      this.cache.set(key, (value = this.read(key)), { size: ENTRY_BYTES });
      value.catch(() => this.cache.delete(key));
    }
    return value;
  }

  /** While this stays the same, so does every answer of `get`. */
  async edition(): Promise<number> {
    await this.doubt();
    return this.forgotten;
  }

  /** Never from the cache. */
  async read(key: string): Promise<Value | null> {
    return (await this.entry(key)).value;
  }

  async update(key: string, change: (current: Value | null) => Value): Promise<Value> {
    for (let attempt = 0; attempt < MOST_UPDATE_ATTEMPTS; attempt++) {
      const { value, revision } = await this.entry(key);
      const changed = change(value);
      const bytes = Buffer.from(JSON.stringify({ ...changed, format: FORMAT }));
      if ((await this.stream.publish(this.subjectOf(key), bytes, revision)) === null) continue;
      this.forget();
      this.bus.notify(notices.bucketChanged(this.name));
      return changed;
    }
    throw this.outage('too many conflicting updates');
  }

  private async entry(key: string): Promise<{ value: Value | null; revision: number }> {
    try {
      const entry = await this.stream.last(this.subjectOf(key));
      // NATS's own tools delete a key by storing an empty value.
      if (!entry?.bytes.length) return { value: null, revision: entry?.position ?? 0 };
      const record: unknown = JSON.parse(entry.bytes.toString());
      if (!isRecord(record) || record.format !== FORMAT || !this.isValue(record)) throw new Error('Unknown format.');
      return { value: record as Value, revision: entry.position };
    } catch (error) {
      throw this.outage(error);
    }
  }

  /** What must be waited for before the cache may be used, if anything. */
  private doubt(): Promise<void> | null {
    const ageMs = performance.now() - this.checkedAtMs;
    const checking = ageMs > RECHECK_MS ? this.check() : null;
    return ageMs > TRUST_MS ? checking : null;
  }

  private forget(): void {
    this.cache.clear();
    this.forgotten += 1;
  }

  private check(): Promise<void> {
    if (!this.checking) {
      const startedAtMs = performance.now();
      this.checking = this.stream.info().then(
        ({ created, state }) => {
          const version = `${created} ${state.last_seq} ${state.messages}`;
          if (version !== this.version) this.forget();
          [this.version, this.checkedAtMs, this.checking] = [version, startedAtMs, null];
        },
        (error: unknown) => {
          this.checking = null;
          throw this.outage(error);
        },
      );
      this.checking.catch(() => undefined);
    }
    return this.checking;
  }

  private subjectOf(key: string): string {
    return `$KV.${this.name}.${key}`;
  }

  private outage(cause: unknown): Outage {
    return new Outage(`The bucket ${this.name} cannot be used.`, cause, this.reason);
  }
}
