import { hash } from 'node:crypto';
import { z } from 'zod';
import { limits, Outage } from '#domain';
import { parseJson } from '#json';

const FORMAT = 1;
const DIGEST_BYTES = 32;

/** What a finished upload's parts make. */
export interface Manifest {
  readonly id: string;
  readonly bytes: number;
  readonly content_type: string;
  /** The SHA-256 of each part, so that a range can be checked without the rest. */
  readonly digests: Buffer;
}

const stored = z.object({ id: z.string(), bytes: z.number(), content_type: z.string(), digests: z.string() });
const ofLaterFormat = z.object({ format: z.number().gt(FORMAT) });

export const partsOf = (bytes: number) => Math.ceil(bytes / limits.blobPartBytes);

export const digestOf = (part: Buffer) => hash('sha256', part, 'buffer');

export const sizeOfPart = (bytes: number, index: number) =>
  Math.min(limits.blobPartBytes, bytes - index * limits.blobPartBytes);

export function isPartOf({ bytes, digests }: Manifest, index: number, part: Buffer): boolean {
  if (part.length !== sizeOfPart(bytes, index) || digests.length !== partsOf(bytes) * DIGEST_BYTES) return false;
  return digestOf(part).equals(digests.subarray(index * DIGEST_BYTES, (index + 1) * DIGEST_BYTES));
}

export function encodeManifest({ digests, ...rest }: Manifest): Buffer {
  return Buffer.from(JSON.stringify({ format: FORMAT, ...rest, digests: digests.toString('base64') }));
}

/** Null if it is damaged. */
export function decodeManifest(bytes: Buffer): Manifest | null {
  const value = parseJson(bytes);
  if (ofLaterFormat.safeParse(value).success) throw new Outage('A later release of sessionlog has stored this blob.');
  const { data } = stored.safeParse(value);
  return data ? { ...data, digests: Buffer.from(data.digests, 'base64') } : null;
}
