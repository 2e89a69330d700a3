import { digest } from './address';
import { isRecord } from './names';
import type { PolicyOverrides } from './policy';
import type { Refusal } from './refusal';

const inOrder = (_: string, value: unknown) =>
  isRecord(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;

/** An entity tag, with its quotes. It comes from the content, so it outlasts a restore of either copy. */
export function policyTag(overrides: PolicyOverrides): string {
  return `"${digest(JSON.stringify(overrides, inOrder))}"`;
}

/** `ifMatch` is the header's value. A proxy that compresses the answer marks its tag as weak, so that counts too. */
export function refuseStalePolicy(overrides: PolicyOverrides, ifMatch: string | undefined): Refusal | null {
  const tags = ifMatch?.split(',').map((tag) => tag.trim().replace(/^W\//, ''));
  if (!tags || tags.includes('*') || tags.includes(policyTag(overrides))) return null;
  return { code: 'POLICY_CHANGED', detail: "The policy's ETag is not the one in If-Match. Nothing was done." };
}
