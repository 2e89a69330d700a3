import { Column, Entity, Index, PrimaryColumn } from 'typeorm';
import type { LeaseEndReason, ResetReason } from '#domain';
import type { AuditEntry } from '#governance';
import type { DivergenceKind } from '#log';
import { STAND_IN_TAG } from '../tags';
import { BlobNameRow, BlobRow } from './blob-entities';
import { HASH, OPTIONAL_NUMBER } from './columns';
import { FeedChangeRow, FeedForgottenRow } from './feed-entities';
import { MessageTextRow } from './search-entities';

// Times are milliseconds since 1970, as in the log. Properties are named as their columns are, because the hot paths
// read the same rows with plain SQL. Some keep the names of 0.1.0: `whole` for intact, `vacant` for erased, `mark` for
// nonce, and `disposals` for deletions.

@Entity('checkpoints')
export class CheckpointRow {
  @PrimaryColumn('integer') shard!: number;
  @Column('bigint') position!: number;
  @Column('text', { nullable: true }) hash!: string | null;
  /** Where the log ended when this projection began. Until it gets there, it is being rebuilt. */
  @Column('bigint') rebuild_until!: number;
  /** A writer raises it when it checks the log. A projector that had read before then must read again. */
  @Column('bigint', { default: 0 }) fence!: number;
  /** Set from when the log is found to have lost its tail until that is mended: up to here it is the same log. */
  @Column(OPTIONAL_NUMBER) log_kept_through!: number | null;
  /** Above 0 from when this is found to be an older copy until it is mended: it missed removals up to here. */
  @Column('bigint', { default: 0 }) missed_through!: number;
  /** The hash of the last session that the scrub has compared. */
  @Column({ ...HASH, default: '' }) scrubbed_through!: string;
}

/** A session that is set aside: it is not written, projected or deleted until its row here is gone. */
@Entity('divergences')
export class DivergenceRow {
  @PrimaryColumn(HASH) session_hash!: string;
  @Column(HASH) tenant_hash!: string;
  @Column(HASH) owner_hash!: string;
  @Column('integer') shard!: number;
  @Column('text') kind!: DivergenceKind;
  /** Names the mend that is under way. One whose process has lost the shard can then change no rows. */
  @Column('uuid', { nullable: true }) attempt!: string | null;
}

/** The second copy of the policies and the revocations. */
@Entity('bucket_entries')
export class BucketEntryRow {
  @PrimaryColumn(HASH) bucket!: string;
  @PrimaryColumn(HASH) key!: string;
  @Column('bigint') version!: number;
  @Column('text') record!: string;
}

/** Its one row names the log that these tables go with. */
@Entity('pairing')
export class PairingRow {
  @PrimaryColumn('boolean', { default: true }) single!: boolean;
  @Column('uuid') id!: string;
  /** Counts the databases that the log has had. */
  @Column('integer') succession!: number;
}

/** A session's chain, and what lists and sweeps look sessions up by. */
@Entity('sessions')
@Index('sessions_of_owner', ['owner_hash', 'active_at', 'session_hash'])
@Index('sessions_of_tenant', ['tenant_hash', 'active_at', 'session_hash'])
@Index('sessions_by_oldest_event', ['tenant_hash', 'oldest_event_at'], { where: 'oldest_event_at IS NOT NULL' })
@Index('sessions_by_oldest_generation', ['tenant_hash', 'oldest_generation_at'], {
  where: 'oldest_generation_at IS NOT NULL',
})
@Index('sessions_by_ledger', ['tenant_hash', 'ledger_since'], { where: 'ledger_since IS NOT NULL' })
@Index('sessions_by_reset', ['tenant_hash', 'reset_due_at'], { where: 'reset_due_at IS NOT NULL' })
@Index('sessions_by_lease', ['tenant_hash', 'lease_due_at'], { where: 'lease_due_at IS NOT NULL' })
@Index('sessions_by_unfinished', ['tenant_hash', 'unfinished_due_at'], { where: 'unfinished_due_at IS NOT NULL' })
@Index('sessions_by_parent', ['parent_hash'], { where: 'parent_hash IS NOT NULL' })
@Index('sessions_by_source', ['owner_hash', 'forked_from'], { where: 'forked_from IS NOT NULL' })
export class SessionRow {
  @PrimaryColumn(HASH) session_hash!: string;
  @Column(HASH) tenant_hash!: string;
  @Column(HASH) owner_hash!: string;
  @Column('integer') shard!: number;

  @Column('bigint') position!: number;
  @Column('text') hash!: string;
  @Column('bigint') commit!: number;
  @Column('bigint') broken_through!: number;
  /** False from a break in the chain until the next snapshot. The state is then the last known. */
  @Column('boolean') current!: boolean;
  @Column('boolean') whole!: boolean;
  /** The session's attributes and counters, which `stateOf` decodes. */
  @Column('json', { nullable: true }) profile!: object | null;
  @Column('json', { nullable: true }) progress!: object | null;
  @Column('bigint') bytes!: number;

  @Column('text', { nullable: true }) principal!: string | null;
  @Column('text', { nullable: true }) ref!: string | null;
  /** As `key:value`. */
  @Column('text', { nullable: true, array: true }) labels!: string[] | null;
  @Column('boolean', { nullable: true }) hold!: boolean | null;
  @Column('boolean', { nullable: true }) vacant!: boolean | null;
  @Column('boolean', { nullable: true }) start_known!: boolean | null;
  @Column(OPTIONAL_NUMBER) removed_through!: number | null;

  @Column(OPTIONAL_NUMBER) last_seq!: number | null;
  /** Null for half a fork, which no list shows. */
  @Column(OPTIONAL_NUMBER) active_at!: number | null;
  /** These two are null under a hold, and when no event is left. */
  @Column(OPTIONAL_NUMBER) oldest_event_at!: number | null;
  @Column(OPTIONAL_NUMBER) oldest_generation_at!: number | null;
  @Column(OPTIONAL_NUMBER) ledger_since!: number | null;
  @Column(OPTIONAL_NUMBER) reset_due_at!: number | null;
  @Column(OPTIONAL_NUMBER) lease_due_at!: number | null;
  @Column(OPTIONAL_NUMBER) unfinished_due_at!: number | null;

  @Column('text', { nullable: true }) parent!: string | null;
  @Column({ ...HASH, nullable: true }) parent_hash!: string | null;
  @Column('text', { nullable: true }) forked_from!: string | null;
  /** The preview, which `lastMessageOf` decodes. It goes when its event is recorded as removed. */
  @Column(OPTIONAL_NUMBER) last_message_seq!: number | null;
  @Column('text', { nullable: true }) last_message!: string | null;
}

/** `last_seq` never falls as `commit` rises, so one index finds a commit by event and gives the commits in order. */
@Entity('commits')
@Index('commits_standing_in', ['position'], { where: `${STAND_IN_TAG} = ANY(tags)` })
export class CommitRow {
  @PrimaryColumn(HASH) session_hash!: string;
  @PrimaryColumn('bigint') last_seq!: number;
  @PrimaryColumn('bigint') commit!: number;
  @Column('bigint') position!: number;
  @Column('bigint') at!: number;
  @Column('bigint') mark!: number;
  @Column('bigint') generation!: number;
  @Column('integer') events!: number;
  @Column(HASH) owner_hash!: string;
  /** Hashes of the events' types and ids, so that a filtered read can pass over a commit without fetching it. */
  @Column('integer', { array: true }) tags!: number[];
  @Column('bytea', { nullable: true }) receipts!: Buffer | null;
  /** The log's message verbatim, or its stand-in. */
  @Column('bytea') bytes!: Buffer;
}

/** Something that has ended. Its row lasts as long as the commit that says so. */
abstract class EndedRow {
  @PrimaryColumn(HASH) session_hash!: string;
  @Column(HASH) owner_hash!: string;
  @Column('bigint') commit!: number;
  @Column('bigint') started_at!: number;
  @Column('bigint') ended_at!: number;
}

@Entity('generations')
export class GenerationRow extends EndedRow {
  @PrimaryColumn('bigint') generation!: number;
  @Column('bigint') first_seq!: number;
  @Column('bigint') last_seq!: number;
  @Column('text') reason!: ResetReason;
}

@Entity('leases')
export class LeaseRow extends EndedRow {
  @PrimaryColumn('bigint') epoch!: number;
  @Column('text') holder!: string;
  @Column('text') reason!: LeaseEndReason;
}

/** A deletion's `due_at` until its first turn. Somebody is waiting for an erasure, so it goes before any purge. */
export const FIRST_DUE_AT = { erased: 0, forgotten: 0, superseded: 0, redacted: 0, pruned: 1 } as const;

/** Bytes to destroy. The projector adds the row, so none exists before the checkpoint has passed its record. */
@Entity('disposals')
@Index('disposals_by_due', ['tenant_hash', 'due_at', 'position'])
@Index('disposals_of_owner', ['owner_hash'])
export class DeletionRow {
  @PrimaryColumn(HASH) session_hash!: string;
  /** Of the commit that records the removal, or of the last message that a mend has superseded. */
  @PrimaryColumn('bigint') position!: number;
  @Column('bigint') commit!: number;
  @Column('bigint') at!: number;
  @Column(HASH) tenant_hash!: string;
  @Column(HASH) owner_hash!: string;
  @Column('integer') shard!: number;
  @Column('text') kind!: keyof typeof FIRST_DUE_AT;
  @Column('bigint') due_at!: number;
  /** Carried out once. It is done again later, because a broker's crash can bring messages back. */
  @Column('boolean') done!: boolean;
}

@Entity('activity')
@Index('activity_by_minute', ['minute'])
export class ActivityRow {
  @PrimaryColumn(HASH) tenant_hash!: string;
  @PrimaryColumn('bigint') minute!: number;
  @PrimaryColumn('integer') shard!: number;
  @Column('bigint') events!: number;
  @Column('bigint') bytes!: number;
}

/** What the latest sweep did to one tenant. The row of the tenant `''` says when that sweep ran. */
@Entity('sweeps')
export class SweepRow {
  @PrimaryColumn(HASH) tenant_hash!: string;
  @Column('bigint') started_at!: number;
  @Column('bigint') finished_at!: number;
  @Column('bigint') sessions_pruned!: number;
  @Column('bigint') events_pruned!: number;
  @Column('bigint') sessions_forgotten!: number;
}

@Entity('audit_entries')
@Index('audit_of_tenant', ['tenant_hash', 'at', 'position'])
@Index('audit_by_copy', ['copied'])
@Index('audit_by_time', ['at'])
export class AuditRow {
  @PrimaryColumn('uuid') id!: string;
  /** Counts rows in the order of their copying. Positions cannot: a broker that loses its tail reuses them. */
  @Column('bigint') copied!: number;
  @Column('bigint') position!: number;
  @Column(HASH) tenant_hash!: string;
  @Column('bigint') at!: number;
  @Column('text') actor!: string;
  @Column('text') action!: string;
  @Column('text', { nullable: true }) principal!: string | null;
  @Column('text', { nullable: true }) ref!: string | null;
  @Column('text', { nullable: true }) token_id!: string | null;
  @Column('text', { nullable: true }) outcome!: NonNullable<AuditEntry['outcome']> | null;
  @Column('text', { nullable: true }) code!: string | null;
  /** JSON. */
  @Column('text', { nullable: true }) details!: string | null;
  /** Of the entries of one action, that with the highest has the last word. */
  @Column('bigint', { default: 0 }) rank!: number;
}

/** Those of the sessions' projector. */
export const SESSION_TABLES =
  'sessions checkpoints commits generations leases disposals divergences activity blob_names'.split(' ');

export const entities = [
  CheckpointRow,
  DivergenceRow,
  BucketEntryRow,
  PairingRow,
  SessionRow,
  CommitRow,
  GenerationRow,
  LeaseRow,
  DeletionRow,
  ActivityRow,
  SweepRow,
  AuditRow,
  BlobNameRow,
  BlobRow,
  FeedChangeRow,
  FeedForgottenRow,
  MessageTextRow,
];
