import { Column, Entity, Index, PrimaryColumn } from 'typeorm';
import { HASH } from './columns';

/** A message, or with `seq` 0 a session's title. */
@Entity('message_texts')
@Index('texts_of_owner', ['owner_hash', 'at', 'session_hash', 'seq'], { where: 'text IS NOT NULL' })
@Index('texts_of_tenant', ['tenant_hash', 'at', 'session_hash', 'seq'], { where: 'text IS NOT NULL' })
@Index('texts_to_index', ['tenant_hash', 'session_hash', 'seq'], { where: 'words IS NULL' })
@Index('texts_by_word', { synchronize: false })
export class MessageTextRow {
  @PrimaryColumn(HASH) session_hash!: string;
  @PrimaryColumn('bigint') seq!: number;
  @Column(HASH) tenant_hash!: string;
  @Column(HASH) owner_hash!: string;
  @Column('bigint') position!: number;
  @Column('bigint') at!: number;
  @Column('bigint') generation!: number;
  /** That of the message's commit. For a title, a hash of it. */
  @Column('bigint') nonce!: number;
  @Column('text', { nullable: true }) role!: string | null;
  @Column('text', { nullable: true }) id!: string | null;
  /** Both are null while the tenant has search turned off. A message that has no text to give has empty `words`. */
  @Column('text', { nullable: true }) text!: string | null;
  @Column('tsvector', { nullable: true }) words!: string | null;
}
