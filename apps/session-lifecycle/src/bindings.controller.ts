import { Controller } from '@nestjs/common';
import { Payload } from '@nestjs/microservices';
import type { RequestOf } from '#contracts';
import {
  asOf,
  bindingIdOf,
  clearBinding,
  currentLease,
  haveSameMembers,
  isRefusal,
  noSuchSession,
  putBinding,
  Refused,
  type Resolution,
  resolveBinding,
  type Session,
  type SessionKey,
  visible,
} from '#domain';
import { BindingVault } from '#governance';
import { Heads, SessionWriter } from '#log';
import { type Call, Operation } from '#runtime';
import { UnnamedBindings } from './unnamed-bindings';

@Controller()
export class BindingsController {
  constructor(
    private readonly writer: SessionWriter,
    private readonly heads: Heads,
    private readonly vault: BindingVault,
    private readonly unnamed: UnnamedBindings,
  ) {}

  /** The binding is sealed first and named by a commit second. One that is never named counts for nothing. */
  @Operation('binding.put')
  async put(@Payload() { grant, request }: Call<'binding.put'>) {
    const key = grant.session;
    const current = visible((await this.heads.load(key)).session);
    if (!current) throw new Refused(noSuchSession);
    if (await this.isBoundAlready(key, current, request)) return {};

    const seen = current.attributes;
    const entry = await this.vault.store(key, request.binding);
    this.unnamed.include(key);
    const command = { provider: request.provider, lease: request.lease, bindingId: entry.id, seen };
    try {
      await this.writer.decide(key, (session, context) => putBinding(session, { ...context, ...command }));
    } catch (error) {
      // After an outage the commit may have landed, so the entry stays. A sweep removes it if it is unnamed.
      if (error instanceof Refused) await this.vault.destroy(entry).catch(() => undefined);
      throw error;
    }
    return {};
  }

  @Operation('binding.resolve')
  async resolve(@Payload() { grant, request }: Call<'binding.resolve'>): Promise<Resolution> {
    const key = grant.session;
    for (let missing: string | undefined; ;) {
      const { session } = await this.heads.load(key);
      const id = session && bindingIdOf(asOf(session, Date.now()), request.provider);
      if (id && id === missing) return { decision: 'none', reason: 'missing' };
      const binding = id ? await this.vault.load(key, id) : null;
      if (binding || !id) return resolveBinding(binding, request.current ?? {});
      // It may have been replaced, and destroyed, since the session was read.
      missing = id;
    }
  }

  @Operation('binding.clear')
  async clear(@Payload() { grant, request: { provider } }: Call<'binding.clear'>) {
    await this.writer.decide(grant.session, (session, context) => clearBinding(session, { ...context, provider }));
    return {};
  }

  /** A put that would be refused is not, so that it gets its refusal. */
  private async isBoundAlready(
    key: SessionKey,
    stored: Session,
    { provider, lease, binding }: RequestOf<'binding.put'>,
  ) {
    const session = asOf(stored, Date.now());
    const id = bindingIdOf(session, provider);
    if (!id || (lease !== undefined && isRefusal(currentLease(session, lease)))) return false;
    const bound = await this.vault.load(key, id).catch(() => null);
    return bound !== null && haveSameMembers(bound, binding);
  }
}
