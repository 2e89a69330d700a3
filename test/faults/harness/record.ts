import type { Frame, SeqRange } from '#client';

/** What the workload puts in `data`, so that any event can be traced to the request that wrote it. */
export interface Stamp {
  /** The session that it was sent to. */
  owner: string;
  /** Its request's idempotency key, and its place in the batch. */
  key: string;
  part: number;
  /** The epoch of the lease that it was sent with. */
  epoch?: number;
}

export interface SeenEvent {
  seq: number;
  generation: number;
  at: string;
  role?: string;
  data: Stamp;
}

/** One append, retried under its key until it had a definite answer. */
export interface Append {
  writer: string;
  key: string;
  count: number;
  sentAtMs: number;
  expectedSeq?: number;
  /** One of the two. */
  firstSeq?: number;
  refusal?: string;
}

/** What one reader got, in order, having asked for everything from `fromSeq` on. */
export interface Reading {
  reader: string;
  fromSeq: number;
  /** An event that was acknowledged before the reader was done, and that it therefore has to reach. */
  throughSeq: number;
  items: (SeenEvent | { missing: SeqRange; atMs: number })[];
}

/** A hold, a revocation, an erasure or the like that was acknowledged, and so must stay in force. */
export interface Pledge {
  kind: 'hold' | 'policy' | 'revocation' | 'erasure' | 'redaction' | 'title' | 'fork' | 'share' | 'cascade';
  name: string;
  /** What each later look must find, and what they did. */
  expected: string;
  found: string[];
}

/** All that clients did to one session, and all that they were told. */
export interface SessionRecord {
  owner: string;
  /** The tenant's retention window. */
  windowMs: number | null;
  /** A client has asked to erase it, and so accounts for any gap. */
  erased: boolean;
  appends: Append[];
  grants: { epoch: number; lastSeq: number }[];
  readings: Reading[];
  /** The draft and lease frames that the session's tail got, in order. */
  frames: Frame[];
  /** Answers that the contract does not allow. */
  surprises: string[];
}

/** What the workload puts in a draft. */
export const chunkOf = (owner: string, epoch: number, index: number) => `${owner} ${epoch} ${index}`;
