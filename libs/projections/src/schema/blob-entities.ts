import { Column, Entity, Index, PrimaryColumn } from 'typeorm';
import { HASH } from './columns';

/** A retained event names a blob. */
@Entity('blob_names')
export class BlobNameRow {
  @PrimaryColumn(HASH) session_hash!: string;
  @PrimaryColumn(HASH) id!: string;
  @PrimaryColumn('bigint') seq!: number;
  @Column(HASH) owner_hash!: string;
}

/** One upload. The table is an index of the blob store, from which it can be filled again, and a rebuild leaves it. */
@Entity('blobs')
@Index('blobs_by_id', ['session_hash', 'id'])
@Index('blobs_of_owner', ['tenant_hash', 'owner_hash'])
@Index('blobs_by_due', ['due_at'], { where: 'due_at IS NOT NULL' })
export class BlobRow {
  @PrimaryColumn(HASH) session_hash!: string;
  @PrimaryColumn(HASH) upload!: string;
  @Column(HASH) tenant_hash!: string;
  @Column(HASH) owner_hash!: string;
  @Column('bigint') begun_at!: number;
  @Column('bigint') bytes!: number;

  /** Null until the upload is finished, and again once it is being destroyed. */
  @Column({ ...HASH, nullable: true }) id!: string | null;
  @Column('text', { nullable: true }) content_type!: string | null;
  /** The SHA-256 of each part. */
  @Column('bytea', { nullable: true }) digests!: Buffer | null;
  /** A part that a read has found missing or damaged. */
  @Column('integer', { nullable: true }) damaged_part!: number | null;

  /** It waits for the event that is to name it. Once that is over, it lasts only as long as an event does name it. */
  @Column('boolean') fresh!: boolean;
  /** Set by an append that is about to name it. Nothing destroys it before this time, or before that is projected. */
  @Column('bigint', { nullable: true }) claimed_until!: number | null;
  /** When the sweep is to look at it. */
  @Column('bigint', { nullable: true }) due_at!: number | null;
}
