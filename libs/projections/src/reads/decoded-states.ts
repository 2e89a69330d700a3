import { Injectable } from '@nestjs/common';
import type { Session, TenantAddress } from '#domain';
import { parseJson } from '#json';
import { decodeAttributes, decodeCounters } from '#log';
import { FairCache } from '#shares';

/** The columns that `DecodedStates` takes. */
export const STATE_TEXTS = 'profile::text, progress::text';

interface Decoded {
  readonly profile: string;
  readonly progress: string;
  readonly session: Session;
}

const CACHE_BYTES = 16 * 1024 * 1024;

/**
 * Decodes a session's row, unless it has the same text as when it was last read. Most of a sidebar's rows do, and that
 * of a session which is read page by page. Decoding each, it takes 18% more CPU to open a chat.
 */
@Injectable()
export class DecodedStates {
  private readonly cache = new FairCache<Decoded>(CACHE_BYTES);

  /** Null if the row has no state, or one that cannot be decoded. */
  of({ tenantHash }: TenantAddress, sessionHash: string, profile: string | null, progress: string | null) {
    if (profile === null || progress === null) return null;
    const last = this.cache.get(sessionHash);
    const sameAttributes = last?.profile === profile;
    if (sameAttributes && last.progress === progress) return last.session;

    const attributes = sameAttributes ? last.session.attributes : decodeAttributes(parseJson(profile));
    const counters = decodeCounters(parseJson(progress));
    if (!attributes || !counters) return null;
    const session: Session = { attributes, counters };
    this.cache.set(tenantHash, sessionHash, { profile, progress, session }, 1024 + 4 * profile.length);
    return session;
  }
}
