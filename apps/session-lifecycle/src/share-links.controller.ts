import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { Controller } from '@nestjs/common';
import { Payload } from '@nestjs/microservices';
import { Keys, signToken } from '#auth';
import { shareView } from '#contracts';
import {
  type Attributes,
  createShareLink,
  endShareLink,
  findShareLink,
  isRefusal,
  limits,
  noSuchSession,
  orThrow,
  Refused,
  SECOND_MS,
  type ShareLink,
  sharesForbidden,
} from '#domain';
import { Policies, Revocations } from '#governance';
import { SessionWriter } from '#log';
import { Histories } from '#projections';
import { type AuditedCall, Operation } from '#runtime';

@Controller()
export class ShareLinksController {
  constructor(
    private readonly writer: SessionWriter,
    private readonly histories: Histories,
    private readonly policies: Policies,
    private readonly revocations: Revocations,
    private readonly keys: Keys,
  ) {}

  @Operation('share.create')
  async create(@Payload() { grant: { session: key }, request, audit }: AuditedCall<'share.create'>) {
    const { retention, max_share_days: maxShareDays } = await this.policies.of(key);
    if (maxShareDays === 0) throw new Refused(sharesForbidden);
    const found = await this.histories.read(key, async (history) => {
      if (!history) throw new Refused(noSuchSession);
      return {
        seen: history.session.attributes,
        excerpt: orThrow(await history.excerpt(retention, request.through_seq)),
      };
    });

    const [id, revokedThroughMs] = [randomUUID(), await this.revocations.revokedThroughMs(key)];
    // A token from the second of its principal's revocation would be revoked from the start.
    while (Date.now() < revokedThroughMs) await sleep(revokedThroughMs - Date.now());
    const revokedIds = await this.revocations.revokedAmong(key, found.seen.shareLinks);
    const terms = { maxShareDays, revokedThroughMs, revokedIds };
    const ttlMs = (request.ttl_seconds ?? limits.defaultShareTtlSeconds) * SECOND_MS;
    const shared = await this.writer.decide(key, async (session, { nowMs }) => {
      const decision = createShareLink(session, { ...found, ...terms, id, ttlMs, nowMs });
      if (!isRefusal(decision)) await audit.note({ id, through_seq: found.excerpt.through.seq }).begin();
      return decision;
    });
    const link = findShareLink(shared, id) as ShareLink;
    return { ...shareView(link), token: await this.tokenFor(shared.attributes, link) };
  }

  @Operation('share.delete')
  async end(@Payload() { grant, request: { id }, audit }: AuditedCall<'share.delete'>) {
    await this.writer.decide(grant.session, async (session, { nowMs }) => {
      const decision = endShareLink(session, { nowMs, id });
      if (!isRefusal(decision)) await audit.begin();
      return decision;
    });
    return null;
  }

  /** Its `jti` is the share's id, by which an admin can revoke it too. */
  private tokenFor({ tenant, principal, ref, incarnation }: Attributes, link: ShareLink): Promise<string> {
    const { id, generation, createdAtMs, expiresAtMs } = link;
    const parent = { principal, issuedAtSeconds: createdAtMs / SECOND_MS };
    return signToken(this.keys.current(), {
      ...{ tenant, principal, scopes: [], jti: id },
      ...{ nowMs: createdAtMs, ttlSeconds: (expiresAtMs - createdAtMs) / SECOND_MS },
      readGrant: { ref, incarnation, generation, parent, share: id },
    });
  }
}
