import type { OwnerAddress, SessionAddress } from '#domain';

export const logStreamName = (shard: number) => `SESSIONLOG_LOG_${shard}`;
export const isLogStream = (name: string) => /^SESSIONLOG_LOG_\d+$/.test(name);
export const shardSubjects = (shard: number) => `sessionlog.log.${shard}.>`;

/** For messages that only use up positions. */
export const fillerSubject = (shard: number) => `sessionlog.log.${shard}.filler`;

/** Where a stream republishes what it has stored. A subscriber to the log's own subjects would see refused writes too. */
export const liveSubjects = (shard: number) => `sessionlog.live.${shard}.>`;

export const AUDIT_STREAM = 'SESSIONLOG_AUDIT';
export const AUDIT_SUBJECTS = 'sessionlog.audit.>';
export const auditSubject = (tenantHash: string) => `sessionlog.audit.${tenantHash}`;

export const STAND_IN_STREAM = 'SESSIONLOG_STAND_INS';

/** Of every session, of one, or of one of its commits. */
export function standInSubjects(of?: SessionAddress, incarnation = '*', commit: number | '*' = '*'): string {
  if (!of) return 'sessionlog.stand-in.>';
  return `sessionlog.stand-in.${of.tenantHash}.${of.ownerHash}.${of.sessionHash}.${incarnation}.${commit}`;
}

export function standInOfSubject(subject: string) {
  const [, , tenantHash, ownerHash, sessionHash, incarnation, commit] = subject.split('.');
  if (!tenantHash || !ownerHash || !sessionHash || !incarnation || !commit) return null;
  return { tenantHash, ownerHash, sessionHash, incarnation, commit: Number(commit) };
}

export const BLOB_BUCKET = 'sessionlog_blobs';
export const BLOB_STREAM = `OBJ_${BLOB_BUCKET}`;
export const blobSubject = (kind: 'C' | 'M', rest: string) => `$O.${BLOB_BUCKET}.${kind}.${rest}`;

export const DRAFT_STREAM = 'SESSIONLOG_DRAFTS';

/** All that begin with these parts: tenant, owner, session. The stream republishes to `drafted`. */
export const draftSubjects = (area: 'draft' | 'drafted', ...hashes: string[]) =>
  ['sessionlog', area, ...hashes, '>'].join('.');

export const buckets = {
  meta: 'sessionlog_meta',
  policies: 'sessionlog_policies',
  revocations: 'sessionlog_revocations',
  bindings: 'sessionlog_bindings',
  consumers: 'sessionlog_consumers',
} as const;

/** Hints between the services. Callers' accounts import none of them. */
export const notices = {
  projected: (shard: number | '*') => `sessionlog.notice.projected.${shard}`,
  /** From a further projector: the shard of a batch that it has stored, and the hashes of the tenants in that. */
  followed: (projector: string) => `sessionlog.notice.followed.${projector}`,
  /** To a shard's owner: a request is waiting for Postgres, so it should gather no more. */
  awaited: (shard: number) => `sessionlog.notice.awaited.${shard}`,
  /** With the new entry's position and its key. Without them, any entry may have changed. */
  bucketChanged: (bucket: string) => `sessionlog.notice.changed.${bucket}`,
  deletionsDue: 'sessionlog.notice.deletions',
  /** With the hash of a tenant whose admin has asked for a sweep. */
  sweepWanted: 'sessionlog.notice.sweep',
  recheckLog: 'sessionlog.notice.recheck',
  /** To a shard's owner, with a session's subject: its two copies may differ. */
  suspect: (shard: number) => `sessionlog.notice.suspect.${shard}`,
  /** From a shard's owner, with a session's hash: it is not to be written until it has been mended. */
  setAside: 'sessionlog.notice.aside',
  /** From a shard's owner that has surveyed it, with a `SoundShard`. */
  sound: 'sessionlog.notice.sound',
  /** From a shard's owner, with the number of a session's commits that it has put back into the log. */
  mended: 'sessionlog.notice.mended',
} as const;

/** NATS's own notice that a shard's replicas have a new leader. */
export const leaderElected = (shard: number) => `$JS.EVENT.ADVISORY.STREAM.LEADER_ELECTED.${logStreamName(shard)}`;

export const shardOfNotice = (subject: string) => Number(subject.slice(subject.lastIndexOf('.') + 1));

export function sessionSubject(area: 'log' | 'live', shard: number | '*', address: SessionAddress): string {
  return `sessionlog.${area}.${shard}.${address.tenantHash}.${address.ownerHash}.${address.sessionHash}`;
}

export function tenantSubjects(shard: number, { tenantHash }: { readonly tenantHash: string }): string {
  return `sessionlog.log.${shard}.${tenantHash}.>`;
}

export function ownerSubjects(shard: number, { tenantHash, ownerHash }: OwnerAddress): string {
  return `sessionlog.log.${shard}.${tenantHash}.${ownerHash}.*`;
}

export function addressOfSubject(subject: string): SessionAddress | null {
  const [, , , tenantHash, ownerHash, sessionHash, extra] = subject.split('.');
  return tenantHash && ownerHash && sessionHash && !extra ? { tenantHash, ownerHash, sessionHash } : null;
}

export function shardOf({ sessionHash }: SessionAddress, shards: number): number {
  return shards === 1 ? 0 : Buffer.from(sessionHash, 'base64url').readUInt32BE(0) % shards;
}

/** The services that use Postgres, and where each says whether it is ready. */
export const STORING_SERVICES = ['ingest', 'replay', 'retention', 'session-lifecycle'] as const;
export const readySubject = (service: string) => `sessionlog.internal.ready.${service}`;
