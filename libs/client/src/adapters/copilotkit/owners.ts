import { ThreadAccessDeniedError, ɵresolveThreadOwner } from '@copilotkit/runtime/v2';
import { isSessionlogError } from '../../errors';
import { decodeRecord, encodeRecord } from '../shared/encoding';
import { requireName, type AdapterOptions } from '../shared/options';
import { append, retryOnConflict } from '../shared/writing';
import { hashOf } from './keys';
import { viewOf } from './leases';
import { DEFAULT_PREFIX, type ThreadName } from './options';

const CLAIM = 'copilotkit.owner';
/** A session for each claim would use up the principal's quota, so they share 256. */
const SHARD_DIGITS = 2;
/** So that retention does not take the claim on a thread that is in use. */
const RENEW_AFTER_MS = 60 * 60 * 1000;

/**
 * Gives a thread's id to the first owner who runs it. Their sessions are apart anyway, but an agent may keep memory of
 * its own by that id, as LangGraph does. A claim holds only hashes.
 */
export class ThreadClaim {
  private readonly options: AdapterOptions;
  private readonly id: string;
  private readonly ref: string;
  private readonly owner: string;

  constructor({ client, principal, durability, prefix = DEFAULT_PREFIX }: AdapterOptions, name: ThreadName) {
    this.options = { client, principal, durability };
    this.id = hashOf(requireName('threadId', name.threadId));
    this.ref = `${prefix}owners/${this.id.slice(0, SHARD_DIGITS)}`;
    this.owner = hashOf(name.threadId, ɵresolveThreadOwner(name.ownerId));
  }

  async isAllowed(): Promise<boolean> {
    const claim = await this.latest();
    return !claim || claim.owner === this.owner;
  }

  async make(): Promise<void> {
    if (await this.stands()) return;
    await retryOnConflict(async () => {
      const view = await viewOf({ ...this.options, ref: this.ref });
      if (await this.stands()) return;
      const claim = { type: CLAIM, id: this.id, raw: encodeRecord({ owner: this.owner }) };
      await append(this.options, this.ref, [claim], { expected_seq: view?.last_seq ?? 0 });
    });
  }

  private async stands(): Promise<boolean> {
    const claim = await this.latest();
    if (claim && claim.owner !== this.owner) throw new ThreadAccessDeniedError();
    return claim !== undefined && Date.now() - claim.atMs < RENEW_AFTER_MS;
  }

  private async latest(): Promise<{ owner: string; atMs: number } | undefined> {
    const { client, principal } = this.options;
    const query = { principal, id: this.id, generation: 'all', order: 'desc', limit: 1, raw: true } as const;
    try {
      for await (const { events } of client.pages(this.ref, query)) {
        const [event] = events;
        if (event?.redacted) break;
        if (event) return { ...decodeRecord<{ owner: string }>(this.ref, event), atMs: Date.parse(event.at) };
      }
    } catch (error) {
      // Reading backwards has reached what retention took.
      if (!isSessionlogError(error, 'DATA_LOSS') || !error.problem.missing) throw error;
    }
    return undefined;
  }
}
