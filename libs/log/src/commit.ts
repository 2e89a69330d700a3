import { hash as cryptoHash, randomInt } from 'node:crypto';
import { type Attributes, type Change, type Counters, type Fact, isRoutine, type NewEvent } from '#domain';
import { COUNTERS_BYTES, readCounters, writeCounters } from './counters-codec';
import {
  encodeEvents,
  type EventLabel,
  type EventSpan,
  NULL_DATA,
  readBlobs,
  readData,
  readLabel,
  readSpans,
} from './stored-events';
import { decodeRecord, encodeRecord } from './stored-state';

/**
 * One JetStream message. Numbers are big-endian.
 *
 *     format u8 | hints u8 | snapshot position u48      outside the hash: mending gives commits new positions
 *     hash 16                                           of all that follows
 *     previous commit's hash 16
 *     counters                                          see counters-codec.ts
 *     events u16 | receipts u16 | record bytes u32
 *     record                                            see stored-state.ts; empty unless a fact is not routine
 *     each receipt: key hash 16 | first event u16 | events u16
 *     events                                            see stored-events.ts
 *     salt 16                                           random; not without events, and not from 0.1.0
 *     seal 16                                           only in a stand-in: of all before it, from the hash on
 *
 * A stand-in is a commit of which events have been redacted. It keeps the hash of the original, so that the chain holds.
 * It does not keep the salt, without which nobody can test a guess at a redacted password against that hash.
 *
 * A later format must put its format byte under its hash. Whatever matches its hash as format 1 is then of format 1,
 * however its first byte was damaged.
 */
export const COMMIT_FORMAT = 1;
/** Formats are numbered from 1 up. A first byte beyond this is damage. */
const LAST_POSSIBLE_FORMAT = 15;

const HINTS_AT = 1;
const SNAPSHOT_POSITION_AT = 2;
const HASH_AT = 8;
const HASH_BYTES = 16;
const PREVIOUS_AT = HASH_AT + HASH_BYTES;
const COUNTERS_AT = PREVIOUS_AT + HASH_BYTES;
const COUNTS_AT = COUNTERS_AT + COUNTERS_BYTES;
const RECORD_AT = COUNTS_AT + 8;
const RECEIPT_BYTES = HASH_BYTES + 4;
const SALT_BYTES = 16;
const AWAITED = 1;
const COPY = 2;
const MORE_COPIES_FOLLOW = 4;
/** It names nobody. */
const TOMBSTONE_RECORD = encodeRecord(null, [{ fact: 'forgotten' }]);

/** What the first commit of an incarnation has for a predecessor. */
export const NO_HASH = '00'.repeat(HASH_BYTES);

/** Says which of a commit's events one idempotency key stored. */
export interface Receipt {
  readonly keyHash: string;
  readonly firstIndex: number;
  readonly count: number;
}

export interface NewCommit {
  readonly change: Change;
  readonly events?: readonly NewEvent[];
  readonly receipts?: readonly Receipt[];
  /** Somebody is waiting for Postgres to have this commit, so the projector should not gather more first. */
  readonly awaited?: boolean;
}

export interface BlobName {
  readonly id: string;
  readonly seq: number;
}

interface Predecessor {
  readonly hash: string;
  readonly snapshotPosition: number;
}

export class UndecodableCommit extends Error {}

export const newNonce = () => randomInt(1, 2 ** 48 - 1);

export function hashIdempotencyKey(key: string): string {
  return cryptoHash('sha256', key, 'hex').slice(0, 2 * HASH_BYTES);
}

export class Commit {
  readonly counters: Counters;
  readonly eventCount: number;
  /** Present when this commit is a snapshot. */
  readonly attributes: Attributes | null = null;
  readonly facts: readonly Fact[] = [];
  private readonly receiptsAt: number;
  private readonly eventsAt: number;
  private previous: string | undefined;

  private knownBlobNames: readonly BlobName[] | undefined;

  private constructor(
    readonly bytes: Buffer,
    readonly hash: string,
    /** Null unless it is a stand-in. */
    readonly seal: string | null = null,
  ) {
    if (bytes.length < RECORD_AT) throw new UndecodableCommit('The commit is cut short.');
    this.counters = readCounters(bytes, COUNTERS_AT);
    this.eventCount = bytes.readUInt16BE(COUNTS_AT);
    this.receiptsAt = RECORD_AT + bytes.readUInt32BE(COUNTS_AT + 4);
    this.eventsAt = this.receiptsAt + bytes.readUInt16BE(COUNTS_AT + 2) * RECEIPT_BYTES;
    if (this.receiptsAt > RECORD_AT) {
      const record = decodeRecord(bytes.toString('utf8', RECORD_AT, this.receiptsAt));
      if (!record) throw new UndecodableCommit('The record of the commit is malformed.');
      this.attributes = record.attributes;
      this.facts = record.facts;
    }
  }

  /** Checks the hash first, so that damaged bytes are never interpreted. */
  static decode(bytes: Buffer): Commit {
    const hash = storedHash(bytes);
    if (hashOf(bytes) === hash) return new Commit(bytes, hash);
    if (!isSealed(bytes)) throw new UndecodableCommit('The commit does not match its hash.');
    return new Commit(bytes, hash, storedSeal(bytes));
  }

  static tryDecode(bytes: Buffer): Commit | null {
    try {
      return Commit.decode(bytes);
    } catch (error) {
      if (error instanceof UndecodableCommit) return null;
      throw error;
    }
  }

  static encode(newCommit: NewCommit, after: Predecessor): Commit {
    const { change, events = [], receipts = [] } = newCommit;
    return Commit.build(change.session.counters, recordOf(change), events, receipts, newCommit.awaited, after);
  }

  /** Ends a session whose state is not known. */
  static tombstone(atMs: number): Commit {
    const counters = { ...readCounters(Buffer.alloc(COUNTERS_BYTES), 0), atMs };
    return Commit.build(counters, TOMBSTONE_RECORD, [], [], false, { hash: NO_HASH, snapshotPosition: 0 });
  }

  private static build(
    counters: Counters,
    record: string,
    events: readonly NewEvent[],
    receipts: readonly Receipt[],
    awaited: boolean | undefined,
    after: Predecessor,
  ): Commit {
    const recordBytes = Buffer.byteLength(record);
    const encoded = encodeEvents(events);
    const saltAt = RECORD_AT + recordBytes + receipts.length * RECEIPT_BYTES + encoded.size;
    const bytes = Buffer.allocUnsafe(saltAt + (events.length > 0 ? SALT_BYTES : 0));
    bytes[0] = COMMIT_FORMAT;
    bytes[HINTS_AT] = awaited ? AWAITED : 0;
    bytes.writeUIntBE(record ? 0 : after.snapshotPosition, SNAPSHOT_POSITION_AT, 6);
    bytes.write(counters.commit === 1 ? NO_HASH : after.hash, PREVIOUS_AT, 'hex');
    writeCounters(bytes, COUNTERS_AT, counters);
    let at = bytes.writeUInt16BE(events.length, COUNTS_AT);
    at = bytes.writeUInt16BE(receipts.length, at);
    at = bytes.writeUInt32BE(recordBytes, at);
    if (record) at += bytes.write(record, at);
    for (const { keyHash, firstIndex, count } of receipts) {
      at += bytes.write(keyHash, at, 'hex');
      at = bytes.writeUInt16BE(count, bytes.writeUInt16BE(firstIndex, at));
    }
    encoded.write(bytes, at);
    // Unlike `randomFillSync`, which was 4% of an append's profile, this draws on a cache.
    for (at = saltAt; at < bytes.length;) at = bytes.writeUInt32BE(randomInt(2 ** 32), at);
    const hash = hashOf(bytes);
    bytes.write(hash, HASH_AT, 'hex');
    return new Commit(bytes, hash);
  }

  get previousHash(): string {
    return (this.previous ??= this.bytes.toString('hex', PREVIOUS_AT, COUNTERS_AT));
  }

  /** Where the snapshot is that this commit builds on. 0 for a snapshot or a tombstone. */
  get snapshotPosition(): number {
    return this.bytes.readUIntBE(SNAPSHOT_POSITION_AT, 6);
  }

  get firstSeq(): number {
    return this.counters.lastSeq - this.eventCount + 1;
  }

  get isTombstone(): boolean {
    return this.facts[0]?.fact === 'forgotten';
  }

  /** It was put back into the log by a mend. */
  get isCopy(): boolean {
    return ((this.bytes[HINTS_AT] as number) & COPY) !== 0;
  }

  /** It is a copy, and not the last of its session's: the session is further on than this commit says. */
  get isMidCopy(): boolean {
    return this.bytes[HINTS_AT] === (COPY | MORE_COPIES_FOLLOW);
  }

  /** The same commit, with the same hash, for a log in which its snapshot lies elsewhere. */
  relocated(snapshotPosition: number): Buffer {
    const bytes = Buffer.from(this.bytes);
    bytes.writeUIntBE(this.facts.length > 0 ? 0 : snapshotPosition, SNAPSHOT_POSITION_AT, 6);
    return bytes;
  }

  copied(snapshotPosition: number, { last }: { last: boolean }): Buffer {
    const bytes = this.relocated(snapshotPosition);
    bytes[0] = COMMIT_FORMAT;
    bytes[HINTS_AT] = last ? COPY : COPY | MORE_COPIES_FOLLOW;
    return bytes;
  }

  /** All that a chain needs of it, and its blobs' names, in little memory. Its events and receipts cannot be read. */
  withoutEvents(): Commit {
    const rest = new Commit(Buffer.from(this.bytes.subarray(0, this.receiptsAt)), this.hash, this.seal);
    rest.knownBlobNames = this.blobNames();
    return rest;
  }

  /** Its stand-in without these events' data and blobs, or itself if that changes nothing. */
  redacted(seqs: ReadonlySet<number>): Commit {
    const goes = (index: number) => seqs.has(this.firstSeq + index);
    const spans = this.eventSpans();
    const going = spans.filter((span, index) => goes(index) && !this.label(span).redacted);
    if (going.length === 0) return this;

    // A later redaction must not leave this one's seal to guess against, so a stand-in is salted too. One step for each
    // event gives the same stand-in however its events were grouped into redactions.
    const ownSalt = this.bytes.subarray(spans.at(-1)?.end, this.seal ? -HASH_BYTES : undefined);
    const salt = going.reduce((last) => cryptoHash('sha256', last, 'buffer').subarray(0, last.length), ownSalt);
    const events = encodeEvents(
      this.events().map((event, index) =>
        goes(index) ? { ...event, blobs: undefined, data_blob: undefined, redacted: true, data: NULL_DATA } : event,
      ),
    );
    const bytes = Buffer.allocUnsafe(this.eventsAt + events.size + salt.length + HASH_BYTES);
    events.write(bytes, this.bytes.copy(bytes, 0, 0, this.eventsAt));
    salt.copy(bytes, this.eventsAt + events.size);
    const seal = sealOf(bytes);
    bytes.write(seal, bytes.length - HASH_BYTES, 'hex');
    return new Commit(bytes, this.hash, seal);
  }

  receipts(): Receipt[] {
    return readReceipts(this.receiptBytes);
  }

  get receiptBytes(): Buffer {
    return this.bytes.subarray(this.receiptsAt, this.eventsAt);
  }

  eventSpans(): EventSpan[] {
    return readSpans(this.bytes, this.eventsAt, this.eventCount);
  }

  sameLabel(a: EventSpan, b: EventSpan): boolean {
    const length = a.labelEnd - a.start;
    let same = b.labelEnd - b.start === length;
    for (let index = 0; same && index < length; index++)
      same = this.bytes[a.start + index] === this.bytes[b.start + index];
    return same;
  }

  label(span: EventSpan): EventLabel {
    return readLabel(this.bytes, span);
  }

  data(span: EventSpan): Buffer {
    return readData(this.bytes, span);
  }

  /** Each blob that one of its events names. */
  blobNames(): readonly BlobName[] {
    if (this.knownBlobNames) return this.knownBlobNames;
    const names: BlobName[] = [];
    this.eventSpans().forEach((span, index) => {
      for (const id of readBlobs(this.bytes, span)) names.push({ id, seq: this.firstSeq + index });
    });
    return names;
  }

  events(): NewEvent[] {
    return this.eventSpans().map((span) => Object.assign(this.label(span), { data: this.data(span) }));
  }
}

export function readReceipts(bytes: Buffer): Receipt[] {
  const receipts: Receipt[] = [];
  for (let at = 0; at < bytes.length; at += RECEIPT_BYTES) {
    receipts.push({
      keyHash: bytes.toString('hex', at, at + HASH_BYTES),
      firstIndex: bytes.readUInt16BE(at + HASH_BYTES),
      count: bytes.readUInt16BE(at + HASH_BYTES + 2),
    });
  }
  return receipts;
}

export function isAwaited(bytes: Buffer): boolean {
  return bytes[HINTS_AT] === AWAITED;
}

/** The format of a commit that only a later release can read, or null for any other message. */
export function laterFormatOf(bytes: Buffer): number | null {
  const format = bytes[0] ?? 0;
  const later = format > COMMIT_FORMAT && format <= LAST_POSSIBLE_FORMAT && hashOf(bytes) !== storedHash(bytes);
  return later && !isSealed(bytes) ? format : null;
}

/** The hash that a message claims, whether or not it can be decoded. */
export function storedHash(bytes: Buffer): string {
  return bytes.toString('hex', HASH_AT, PREVIOUS_AT);
}

/** The same for its number, and for its predecessor's hash. Both are cheap, and say only where to look. */
export const storedNumber = (bytes: Buffer) => (bytes.length < RECORD_AT ? 0 : bytes.readUIntBE(COUNTERS_AT, 6));
export const storedPreviousHash = (bytes: Buffer) => bytes.toString('hex', PREVIOUS_AT, COUNTERS_AT);

function hashOf(bytes: Buffer): string {
  return cryptoHash('sha256', bytes.subarray(PREVIOUS_AT), 'hex').slice(0, 2 * HASH_BYTES);
}

const storedSeal = (bytes: Buffer) => bytes.toString('hex', bytes.length - HASH_BYTES);

const isSealed = (bytes: Buffer) => bytes.length > RECORD_AT && sealOf(bytes) === storedSeal(bytes);

function sealOf(bytes: Buffer): string {
  return cryptoHash('sha256', bytes.subarray(HASH_AT, -HASH_BYTES), 'hex').slice(0, 2 * HASH_BYTES);
}

function recordOf({ session, facts }: Change): string {
  if (facts.every(isRoutine)) return '';
  if (facts.at(-1)?.fact === 'forgotten') return TOMBSTONE_RECORD;
  return encodeRecord(
    session.attributes,
    facts.filter((fact) => !isRoutine(fact)),
  );
}
