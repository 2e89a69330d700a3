import { Column, Entity, Index, PrimaryColumn } from 'typeorm';
import type { ChangeKind } from '#contracts';
import { HASH, OPTIONAL_NUMBER } from './columns';

/** What one commit gives the feed. A row of events only points at them, so the feed has no copy of their bytes. */
@Entity('feed_changes')
@Index('feed_changes_of_session', ['session_hash', 'commit'])
export class FeedChangeRow {
  @PrimaryColumn(HASH) tenant_hash!: string;
  @PrimaryColumn('integer') shard!: number;
  @PrimaryColumn('bigint') position!: number;
  /** Orders the rows of one position. It is part of cursors, so a rebuild must arrive at the same. */
  @PrimaryColumn('bigint') rank!: number;
  @Column('integer') step!: number;
  @Column(HASH) session_hash!: string;
  @Column('bigint') commit!: number;
  @Column('bigint') at!: number;
  /** `run_began` is never delivered. It tells the run's end where the run began. */
  @Column('text') kind!: Exclude<ChangeKind, 'forgotten'> | 'run_began';
  /** The incarnation's key. Null unless the commit is a snapshot: `nonce` then tells incarnations apart. */
  @Column('text', { nullable: true }) session!: string | null;
  @Column('bigint') nonce!: number;
  @Column(OPTIONAL_NUMBER) first_seq!: number | null;
  @Column(OPTIONAL_NUMBER) last_seq!: number | null;
  /** Those of the events' types, as in `commits`. Null if any type may be among the events. */
  @Column('integer', { array: true, nullable: true }) tags!: number[] | null;
  /** The members of a change that is no event. */
  @Column('json', { nullable: true }) details!: Record<string, unknown> | null;
}

/** It names nobody, and outlasts its tombstone by the feed's TTL. */
@Entity('feed_forgotten')
@Index('feed_forgotten_by_time', ['recorded_at'])
export class FeedForgottenRow {
  @PrimaryColumn(HASH) tenant_hash!: string;
  @PrimaryColumn('integer') shard!: number;
  @PrimaryColumn('bigint') position!: number;
  @Column('text') session!: string;
  @Column('bigint') at!: number;
  @Column('bigint') recorded_at!: number;
}
