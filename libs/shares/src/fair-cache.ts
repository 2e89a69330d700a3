/** Finding the largest part takes a look at each, so the last one found serves for this many evictions. */
const EVICTIONS_PER_SEARCH = 256;

interface Part<Value> {
  readonly tenant: string;
  /** Oldest first. */
  readonly entries: Set<Entry<Value>>;
  /** Stays where the last eviction ended. One from the start would have to pass every place that has been emptied. */
  hand: Iterator<Entry<Value>, undefined> | null;
  bytes: number;
}

interface Entry<Value> {
  readonly key: string;
  readonly value: Value;
  readonly bytes: number;
  readonly part: Part<Value>;
  used: boolean;
}

/** A cache that makes room at the cost of the tenant that has the most in it, with an entry that it has not used lately. */
export class FairCache<Value extends object> {
  private readonly entries = new Map<string, Entry<Value>>();
  private readonly parts = new Map<string, Part<Value>>();
  private bytes = 0;
  private largest: Part<Value> | undefined;
  private evictions = 0;

  constructor(private readonly mostBytes: number) {}

  get(key: string): Value | undefined {
    const entry = this.entries.get(key);
    if (entry) entry.used = true;
    return entry?.value;
  }

  set(tenant: string, key: string, value: Value, bytes: number): void {
    this.delete(key);
    if (bytes > this.mostBytes) return;
    while (this.bytes + bytes > this.mostBytes) this.evictFor(tenant);

    let part = this.parts.get(tenant);
    if (!part) this.parts.set(tenant, (part = { tenant, entries: new Set(), hand: null, bytes: 0 }));
    const entry = { key, value, bytes, part, used: false };
    this.entries.set(key, entry);
    part.entries.add(entry);
    part.bytes += bytes;
    this.bytes += bytes;
  }

  delete(key: string): void {
    const entry = this.entries.get(key);
    if (!entry) return;
    const { part, bytes } = entry;
    this.entries.delete(key);
    part.entries.delete(entry);
    part.bytes -= bytes;
    this.bytes -= bytes;
    if (part.entries.size === 0) this.parts.delete(part.tenant);
  }

  clear(): void {
    this.entries.clear();
    this.parts.clear();
    [this.bytes, this.largest] = [0, undefined];
  }

  private evictFor(tenant: string): void {
    const search = this.evictions++ % EVICTIONS_PER_SEARCH === 0 || !this.largest?.bytes;
    for (const part of search ? this.parts.values() : [this.parts.get(tenant)]) {
      if (part && part.bytes > (this.largest?.bytes ?? 0)) this.largest = part;
    }
    for (const part = this.largest; part;) {
      const entry = (part.hand ??= part.entries.values()).next().value;
      if (!entry) part.hand = null;
      else if (entry.used) entry.used = false;
      else return this.delete(entry.key);
    }
  }
}
