import { randomUUID } from 'node:crypto';
import { Controller } from '@nestjs/common';
import { Payload } from '@nestjs/microservices';
import { timeOf } from '#contracts';
import { claimConsumer, commitConsumer, type Consumer, limits, SECOND_MS, type TenantKey } from '#domain';
import { Consumers } from '#governance';
import { FeedProjector, ProjectorProgress } from '#projections';
import { type Call, Operation } from '#runtime';
import { decodeFeedCursor, encodeFeedCursor } from './feed-cursor';
import { FeedPlaces } from './feed-places';

@Controller()
export class ConsumersController {
  constructor(
    private readonly consumers: Consumers,
    private readonly places: FeedPlaces,
    private readonly projector: FeedProjector,
    private readonly progress: ProjectorProgress,
  ) {}

  @Operation('consumer.claim')
  async claim(@Payload() { grant: { tenant }, request }: Call<'consumer.claim'>) {
    const { name, worker, ttl_seconds = limits.defaultConsumerTtlSeconds } = request;
    const startsNow = request.start === 'now' && !(await this.consumers.of(tenant)).some((each) => each.name === name);
    const start = startsNow ? encodeFeedCursor(tenant, await this.places.now(tenant)) : null;
    const command = { name, worker, start, claim: randomUUID(), ttlMs: Math.ceil(ttl_seconds * SECOND_MS) };
    const consumers = await this.consumers.change(tenant, (all) =>
      claimConsumer(all, { ...command, nowMs: Date.now() }),
    );
    const mine = consumers.find(({ claim }) => claim === command.claim);
    return { claim: mine?.claim ?? null, cursor: mine?.cursor ?? null };
  }

  @Operation('consumer.commit')
  async commit(@Payload() { grant: { tenant }, request }: Call<'consumer.commit'>) {
    const { name, claim, release = false } = request;
    const cursor = request.cursor === '' ? undefined : request.cursor;
    if (cursor) decodeFeedCursor(tenant, cursor, 'cursor');
    const stuck = request.stuck
      ? { changeId: request.stuck.change_id ?? null, error: request.stuck.error, attempts: request.stuck.attempts }
      : null;
    await this.consumers.change(tenant, (all) =>
      commitConsumer(all, { name, claim, cursor, stuck, release, nowMs: Date.now() }),
    );
    return null;
  }

  @Operation('admin.consumers.list')
  async list(@Payload() { grant: { tenant } }: Call<'admin.consumers.list'>) {
    await this.progress.caughtUp(this.projector, tenant);
    const consumers = [];
    for (const consumer of await this.consumers.of(tenant)) consumers.push(await this.viewOf(tenant, consumer));
    return { consumers };
  }

  @Operation('admin.consumer.delete')
  async delete(@Payload() { grant: { tenant }, request: { name } }: Call<'admin.consumer.delete'>) {
    await this.consumers.change(tenant, (all) => {
      const rest = all.filter((each) => each.name !== name);
      return rest.length < all.length ? rest : all;
    });
    return null;
  }

  private async viewOf(tenant: TenantKey, { name, cursor, worker, expiresAtMs, seenAtMs, stuck }: Consumer) {
    const backlog = await this.places.backlog(tenant, cursor === null ? null : decodeFeedCursor(tenant, cursor, name));
    const active = expiresAtMs > Date.now();
    return {
      name,
      state: !backlog
        ? ('lost' as const)
        : !active
          ? ('idle' as const)
          : stuck
            ? ('stuck' as const)
            : ('active' as const),
      worker: active ? worker : null,
      seen_at: timeOf(seenAtMs),
      lag: backlog?.changes ?? null,
      lag_seconds: backlog?.seconds ?? null,
      stuck: stuck && {
        change_id: stuck.changeId,
        error: stuck.error,
        attempts: stuck.attempts,
        since: timeOf(stuck.sinceMs),
      },
    };
  }
}
