import type { SessionNames } from './address';
import type { ResetOverrides } from './policy';
import { TAKEOVER_REASONS } from './refusal';

export const RESET_REASONS = ['daily', 'idle', 'max_age', 'manual', 'erased'] as const;
export type ResetReason = (typeof RESET_REASONS)[number];

export const LEASE_END_REASONS = [...TAKEOVER_REASONS, 'expired', 'released'] as const;
export type LeaseEndReason = (typeof LEASE_END_REASONS)[number];

/** A place in a session: just at event `seq`. */
export interface Place {
  readonly seq: number;
  /** The random nonce of the commit that holds the event, which tells rewritten history apart. 0 if not known. */
  readonly nonce: number;
}

/** When the current generation ends, as planned by the session's last write. */
export interface Schedule {
  /** The `daily` or `idle` deadline, which a lease may postpone. */
  readonly softAtMs: number | null;
  readonly softReason: 'daily' | 'idle';
  readonly maxAgeAtMs: number | null;
}

/** All that an ordinary append or a renewal changes. Every commit carries it whole, in a few dozen bytes. */
export interface Counters extends Schedule {
  /** Counts this incarnation's commits from 1. */
  readonly commit: number;
  /** The commit only renews the lease. If the next does no more either, it takes this one's number and place. */
  readonly renewalOnly?: true;
  readonly atMs: number;
  readonly lastSeq: number;
  readonly nonce: number;
  readonly lastEventAtMs: number | null;
  readonly generation: number;
  /** The generation's first and latest event without `system: true`. */
  readonly firstActiveAtMs: number | null;
  readonly lastActiveAtMs: number | null;
  readonly leaseExpiresAtMs: number | null;
}

export interface Lease {
  readonly epoch: number;
  readonly holder: string;
  readonly ttlMs: number;
  readonly exclusive: boolean;
  readonly acquiredAtMs: number;
  readonly start: Place;
  /** Set once the holder has been asked to stop. No renewal takes the lease past it. */
  readonly stopByMs?: number;
}

export interface SessionSettings {
  readonly title: string | null;
  readonly labels: Readonly<Record<string, string>>;
  readonly reset: ResetOverrides;
}

/** What has been recorded as removed. The record decides what is visible, whether or not the bytes are gone yet. */
export interface Removed {
  readonly throughSeq: number;
  readonly erasedThroughSeq: number;
  readonly atMs: number | null;
  /** The earliest commit that is still kept. */
  readonly firstCommit: number;
}

/** The earliest event that is not removed. It tells whether the window hides any, without a look at the history. */
export interface Oldest {
  readonly atMs: number;
  readonly generation: number;
  /** The time of that generation's last event, or null while it is the current one. */
  readonly generationEndMs: number | null;
}

/** A session's redactions, taken together. */
export interface Redaction {
  /** How many events were ever redacted. */
  readonly events: number;
  /** The commit that records the latest, and its time. */
  readonly commit: number;
  readonly atMs: number;
  /** The bytes of all of them are destroyed. */
  readonly done: boolean;
}

/** A commit that a redaction changes. The seal covers its stand-in, so the chain still proves the events that stay. */
export interface Replacement {
  readonly commit: number;
  readonly lastSeq: number;
  readonly seal: string;
}

/** A child's parent, as it was when the child was created. */
export interface Parent {
  readonly ref: string;
  readonly incarnation: string;
  /** The commit of its latest erasure by then, or 0. */
  readonly erasure: number;
  /** It was still so after the child's first commit. A later cascade therefore finds the child. */
  readonly confirmed: boolean;
}

/** An erasure that has yet to reach all of the session's descendants. */
export interface Cascade {
  /** The commit of that erasure. Children from after it stay. */
  readonly erasure: number;
  readonly forget: boolean;
  readonly atMs: number;
  /** Whom the audit trail names, also for what a sweep finishes. */
  readonly actor: string;
}

/** Which events of which session a fork is a copy of. */
export interface ForkOrigin {
  readonly ref: string;
  readonly incarnation: string;
  readonly fromSeq: number;
  readonly throughSeq: number;
  /** How many of the source's events had been redacted when the copying began. */
  readonly redactions: number;
  /** With these two, a request can be told to be the same again: it named no event, and a digest of its `create`. */
  readonly toEnd: boolean;
  readonly settings: string;
}

/** What the API calls a share: the part of the session that one token may read. */
export interface ShareLink {
  readonly id: string;
  readonly generation: number;
  readonly fromSeq: number;
  readonly through: Place;
  readonly title: string | null;
  readonly createdAtMs: number;
  readonly expiresAtMs: number;
}

/** The part of a session that rarely changes. A commit that changes it carries all of it: a snapshot. */
export interface Attributes extends SessionNames, SessionSettings {
  /** Tells this session from an earlier, forgotten one with the same ref. */
  readonly incarnation: string;
  /** Never leaves the services. It makes lease tokens unguessable, and hides the names of providers. */
  readonly salt: string;
  readonly createdAtMs: number;
  readonly startKnown: boolean;
  readonly generationStart: { readonly firstSeq: number; readonly atMs: number; readonly reason: ResetReason | null };
  readonly lease: Lease | null;
  readonly leaseEpoch: number;
  /** Oldest first. */
  readonly endedLeases: readonly { readonly epoch: number; readonly reason: LeaseEndReason }[];
  /** From a provider's salted hash to the id of its sealed binding. */
  readonly bindings: Readonly<Record<string, string>>;
  readonly hold: { readonly reason: string } | null;
  readonly removed: Removed;
  readonly oldest: Oldest | null;
  readonly erasure: { readonly commit: number; readonly done: boolean } | null;
  /** Erased, and not written since. */
  readonly erased: boolean;
  readonly redaction: Redaction | null;
  readonly parent: Parent | null;
  readonly cascade: Cascade | null;
  readonly fork: ForkOrigin | null;
  /** While a fork is being copied into it: when that was last known to go on. Until then, no caller sees the session. */
  readonly forkingAtMs: number | null;
  readonly shareLinks: readonly ShareLink[];
}

export interface Session {
  readonly attributes: Attributes;
  readonly counters: Counters;
}

/** The session as callers know it, which half a fork is not. */
export function visible(session: Session | null): Session | null {
  return session?.attributes.forkingAtMs === null ? session : null;
}

export interface EndedGeneration {
  readonly generation: number;
  readonly firstSeq: number;
  /** `firstSeq - 1` when the generation is empty. */
  readonly lastSeq: number;
  readonly startedAtMs: number;
  readonly endedAtMs: number;
  readonly reason: ResetReason;
}

export interface EndedLease {
  readonly epoch: number;
  readonly holder: string;
  readonly acquiredAtMs: number;
  readonly endedAtMs: number;
  readonly reason: LeaseEndReason;
}
