import type { StreamConfig } from 'nats';
import {
  AUDIT_STREAM,
  AUDIT_SUBJECTS,
  BLOB_STREAM,
  blobSubject,
  buckets,
  DRAFT_STREAM,
  isLogStream,
  liveSubjects,
  logStreamName,
  shardSubjects,
  STAND_IN_STREAM,
  standInSubjects,
} from '../subjects';

/** One of our streams on disk. */
export interface StreamSpec {
  readonly name: string;
  /** Its part of all storage, where streams have sizes. The parts add up to 0.95. */
  readonly share: number;
  /** Set for a bucket that the client lays out. */
  readonly bucket?: string;
  readonly config?: Partial<StreamConfig>;
}

const LOG_AND_BLOBS_SHARE = 0.75;

const bucket = (name: string, share: number): StreamSpec => ({ name: `KV_${name}`, share, bucket: name });

export const META = bucket(buckets.meta, 0.005);

export function streamsOf(shards: number, blobsInNats = true): StreamSpec[] {
  const blobShare = blobsInNats ? 0.25 : 0.005;
  const log = Array.from({ length: shards }, (_, shard) => {
    const subjects = shardSubjects(shard);
    return {
      name: logStreamName(shard),
      share: (LOG_AND_BLOBS_SHARE - blobShare) / shards,
      config: { subjects: [subjects], republish: { src: subjects, dest: liveSubjects(shard) }, allow_direct: true },
    };
  });
  return [
    META,
    bucket(buckets.policies, 0.01),
    bucket(buckets.revocations, 0.01),
    bucket(buckets.consumers, 0.005),
    // The client would create this bucket with `deny_delete`, and then no binding could be overwritten.
    {
      name: `KV_${buckets.bindings}`,
      share: 0.03,
      config: { subjects: [`$KV.${buckets.bindings}.>`], max_msgs_per_subject: 1 },
    },
    { name: AUDIT_STREAM, share: 0.1, config: { subjects: [AUDIT_SUBJECTS] } },
    { name: STAND_IN_STREAM, share: 0.04, config: { subjects: [standInSubjects()] } },
    {
      name: BLOB_STREAM,
      share: blobShare,
      config: { subjects: [blobSubject('C', '>'), blobSubject('M', '>')], allow_direct: true },
    },
    ...log,
  ];
}

export const isOurStream = (name: string) =>
  name === DRAFT_STREAM || isLogStream(name) || streamsOf(0).some((spec) => spec.name === name);
