import { Injectable } from '@nestjs/common';
import { Room, Shards } from '#broker';
import { Witness, WriteGuard } from '#log';
import type { Probe } from './health';

/** The probe of a service that writes. */
@Injectable()
export class CanWrite implements Probe {
  constructor(
    private readonly shards: Shards,
    private readonly room: Room,
    private readonly guard: WriteGuard,
    private readonly postgres: Witness,
  ) {}

  async check(): Promise<string[]> {
    await Promise.all(this.shards.streams.map((_, shard) => this.guard.confirm(shard)));
    const alone = this.postgres.reachable
      ? []
      : ['Postgres cannot be reached. Only sessions that are known to be sound can be written.'];
    return [...alone, ...(await this.room.complaints().catch((error: Error) => [error.message]))];
  }
}
