import type { Caller } from './caller';
import { badResponse, refusal, unavailable } from './errors';
import { decodeEvent, decodeObject } from './event-codec';
import { childTexts, memberText } from './json-text';
import type {
  AdminSessionFilter,
  AuditFilter,
  AuditList,
  ErasePrincipalRequest,
  PolicyCondition,
  PolicyImpact,
  PolicyOverrides,
  PrincipalErasure,
  PrincipalStatus,
  Revocation,
  Stats,
} from './types/admin';
import type { ExportedBlob } from './types/blobs';
import type { CallOptions, RawEvent } from './types/events';
import type { ConsumerList, SearchPage, SearchQuery } from './types/feed';
import type { Preconditions, SessionList, SessionView } from './types/sessions';

/** `line` is the record's NDJSON line, without its line break. */
export type ExportRecord = { line: string } & (
  | { kind: 'session'; session: SessionView & { hidden_events?: number } }
  | { kind: 'event'; event: RawEvent }
  | { kind: 'blob'; part: ExportedBlob }
);

/** Operations of the `admin` scope, on the token's tenant. */
export class AdminClient {
  constructor(private readonly caller: Caller) {}

  listSessions(filter: AdminSessionFilter & CallOptions = {}): Promise<SessionList> {
    return this.caller.json('admin.sessions.list', { ...filter });
  }

  /** Across the tenant, unless the query names a principal. */
  search(q: string, query: SearchQuery = {}): Promise<SearchPage> {
    return this.caller.json('admin.search', { ...query, q });
  }

  /** The feed's consumers, with their lag and what they are stuck on. */
  listConsumers(options: CallOptions = {}): Promise<ConsumerList> {
    return this.caller.json('admin.consumers.list', { ...options });
  }

  /** A worker that is still running begins it anew. */
  async deleteConsumer(name: string, options: CallOptions = {}): Promise<void> {
    await this.caller.confirmedEmpty('admin.consumer.delete', { ...options, name });
  }

  /** `hours` is 1 to 744. Default: 24. */
  stats(options: { hours?: number } & CallOptions = {}): Promise<Stats> {
    return this.caller.json('admin.stats', { ...options });
  }

  /** The tenant's own overrides. `getPolicy` on the client gives the effective policy. */
  getPolicy(options: CallOptions = {}): Promise<PolicyOverrides> {
    return this.caller.json('admin.policy.get', { ...options });
  }

  /** With the tag that `if_match` takes. */
  async getTaggedPolicy(options: CallOptions = {}): Promise<{ overrides: PolicyOverrides; etag: string }> {
    const { etag, ...overrides } = await this.caller.json('admin.policy.get', { ...options, include: 'etag' });
    if (!etag) throw badResponse('The answer has no etag');
    return { overrides, etag };
  }

  putPolicy(overrides: PolicyOverrides, options: PolicyCondition & CallOptions = {}): Promise<PolicyOverrides> {
    return this.caller.json('admin.policy.put', { ...overrides, ...options }) as Promise<PolicyOverrides>;
  }

  /** What `putPolicy` would affect. Nothing changes. */
  dryRunPolicy(
    overrides: PolicyOverrides,
    options: { include?: 'change' } & PolicyCondition & CallOptions = {},
  ): Promise<PolicyImpact> {
    return this.caller.json('admin.policy.put', { ...overrides, ...options, dry_run: true }) as Promise<PolicyImpact>;
  }

  placeHold(
    ref: string,
    options: { principal: string; reason: string } & Preconditions & CallOptions,
  ): Promise<SessionView> {
    return this.caller.confirmed('admin.hold.put', { ...options, ref }, 'hold');
  }

  liftHold(ref: string, options: { principal: string } & Preconditions & CallOptions): Promise<SessionView> {
    return this.caller.confirmed('admin.hold.delete', { ...options, ref }, 'hold');
  }

  getPrincipal(principal: string, options: CallOptions = {}): Promise<PrincipalStatus> {
    return this.caller.json('admin.principal.get', { ...options, principal });
  }

  erasePrincipal(principal: string, options: ErasePrincipalRequest & CallOptions = {}): Promise<PrincipalErasure> {
    return this.caller.confirmed('admin.principal.erase', { ...options, principal }, 'erased');
  }

  /** Each session's view, then its retained events, then their blobs. An export that is cut short throws. */
  async *exportPrincipal(
    principal: string,
    options: { hold_reasons?: boolean } & CallOptions = {},
  ): AsyncGenerator<ExportRecord, void> {
    const fields = { ...options, principal };
    for await (const text of this.caller.canStream ? this.streamRecords(fields) : this.pageRecords(fields)) {
      const record = decodeObject(text);
      const line = text.replace(/[\r\n]/g, ' ');
      if ('seq' in record) yield { kind: 'event', event: decodeEvent(text, true) as RawEvent, line };
      else if ('blob' in record) yield { kind: 'blob', part: record as ExportedBlob, line };
      else if ('ref' in record) yield { kind: 'session', session: record as unknown as SessionView, line };
      else throw refusal(record);
    }
  }

  async revokeTokens(which: { jti: string } | { principal: string }, options: CallOptions = {}): Promise<void> {
    await this.caller.json('admin.tokens.revoke', { ...which, ...options });
  }

  /** Revokes a token that is given whole. The server finds its id, and refuses one that this would not end. */
  revokeJwt(jwt: string, options: CallOptions = {}): Promise<Required<Revocation>> {
    return this.caller.confirmed('admin.tokens.revoke', { ...options, jwt }, 'jti') as Promise<Required<Revocation>>;
  }

  /** Starts the next retention sweep now. `stats().last_sweep` shows when it has run. */
  async sweep(options: CallOptions = {}): Promise<void> {
    await this.caller.json('admin.sweep', { ...options });
  }

  audit(filter: AuditFilter & CallOptions = {}): Promise<AuditList> {
    return this.caller.json('admin.audit', { ...filter });
  }

  private async *streamRecords(fields: Record<string, unknown>): AsyncGenerator<string> {
    let rest = '';
    for await (const chunk of this.caller.stream('admin.principal.export', fields, 'application/x-ndjson')) {
      const lines = chunk.split('\n');
      lines[0] = rest + lines[0];
      rest = lines.pop() ?? '';
      yield* lines.filter(Boolean);
    }
    if (rest) throw unavailable('The export ended in the middle of a line');
  }

  private async *pageRecords(fields: Record<string, unknown>): AsyncGenerator<string> {
    let page: Record<string, unknown> | undefined;
    do {
      const text = await this.caller.text('admin.principal.export', { ...fields, after: page?.next_cursor });
      page = decodeObject(text);
      if (!Array.isArray(page.records)) throw badResponse('The answer is not a page of records');
      yield* childTexts(memberText(text, 'records') ?? '');
    } while (page.has_more);
  }
}
