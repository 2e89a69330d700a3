import { z } from 'zod';
import type { S3Settings } from '#blobs';
import { bad, type Given, urls } from './shapes';

export const s3Variables = {
  S3_BUCKET: z
    .string()
    .regex(/^[\w.-]+$/, "a bucket's name, without s3:// or a path")
    .optional(),
  S3_PREFIX: z
    .string()
    .regex(/^[\w.-]+(\/[\w.-]+)*\/?$/, 'a path such as sessionlog/production')
    .optional(),
  S3_ENDPOINT: urls(['https', 'http']).optional(),
  S3_REGION: z.string().default('us-east-1'),
  S3_ACCESS_KEY_ID: z.string().optional(),
  S3_SECRET_ACCESS_KEY: z.string().optional(),
};

export function s3Of(set: Given<typeof s3Variables>): S3Settings | null {
  const { S3_BUCKET: bucket, S3_PREFIX: prefix, S3_ENDPOINT: endpoint = null, S3_REGION: region } = set;
  const { S3_ACCESS_KEY_ID: accessKeyId, S3_SECRET_ACCESS_KEY: secretAccessKey } = set;
  if (!bucket && !prefix && !endpoint && !accessKeyId && !secretAccessKey) return null;
  if (!bucket) throw bad('S3_BUCKET', 'set when another of the S3 settings is');
  if (accessKeyId && !secretAccessKey) throw bad('S3_SECRET_ACCESS_KEY', 'set when SESSIONLOG_S3_ACCESS_KEY_ID is');
  if (secretAccessKey && !accessKeyId) throw bad('S3_ACCESS_KEY_ID', 'set when SESSIONLOG_S3_SECRET_ACCESS_KEY is');
  const credentials = accessKeyId && secretAccessKey ? { accessKeyId, secretAccessKey } : null;
  return { bucket, prefix: prefix?.replace(/\/?$/, '/') ?? '', endpoint, region, credentials };
}
