import { randomBytes } from 'node:crypto';
import type { SessionAddress } from '#domain';

/** Each upload has objects of its own, whatever it holds. So no session can tell what another has stored. */
export interface UploadAddress extends SessionAddress {
  readonly upload: string;
}

/** A part's index, or the object that is written last and says what the parts make. */
export type ObjectName = number | 'manifest';

const KEY = /^([\w-]+)\/([\w-]+)\/([\w-]+)\/(\d+-[\da-f]+)\/(\d+|manifest)$/;

export const newUpload = (nowMs: number) => `${nowMs}-${randomBytes(12).toString('hex')}`;

export const begunAtMs = (upload: string) => Number.parseInt(upload, 10);

export const prefixOf = ({ tenantHash, ownerHash, sessionHash }: SessionAddress) =>
  `${tenantHash}/${ownerHash}/${sessionHash}/`;

export const keyOf = (address: UploadAddress, name: ObjectName) => `${prefixOf(address)}${address.upload}/${name}`;

/** Null for an object that is not of an upload. */
export function parseKey(key: string): { address: UploadAddress; name: ObjectName } | null {
  const [, tenantHash, ownerHash, sessionHash, upload, name] = KEY.exec(key) ?? [];
  if (!tenantHash || !ownerHash || !sessionHash || !upload) return null;
  return { address: { tenantHash, ownerHash, sessionHash, upload }, name: name === 'manifest' ? name : Number(name) };
}
