import { EventEmitter } from 'node:events';
import { Injectable } from '@nestjs/common';
import { Bus, Host, notices, Shards } from '#broker';
import { Log, type Writers } from '#log';
import { Database } from '../database';
import { checkpointsOf, type Projector } from './projector';

const CATCH_UP_MS = 1500;
/** Notices make a wait short, and looking again makes it certain. */
const POLL_MS = 500;

export interface BatchWatch {
  /** Ends once a batch has been stored since the watch began, when the time is up, or when the process stops. */
  wait(timeoutMs: number): Promise<void>;
  close(): void;
}

/** Tells when a further projector has what the log has. */
@Injectable()
export class ProjectorProgress {
  private readonly batches = new EventEmitter().setMaxListeners(0);

  constructor(
    bus: Bus,
    host: Host,
    private readonly shards: Shards,
    private readonly database: Database,
    private readonly log: Log,
  ) {
    bus.subscribe(notices.followed('*'), (text, { subject }) => {
      for (const about of text.toString().split(' ')) this.batches.emit(`${subject} ${about}`);
    });
    host.stopping.addEventListener('abort', () => this.batches.eventNames().forEach((name) => this.batches.emit(name)));
  }

  /** Waits briefly for all that these have written. What others have written holds nobody up. */
  async caughtUp(projector: Projector, writers: Writers): Promise<boolean> {
    const untilMs = performance.now() + CATCH_UP_MS;
    const positions = await this.positionsOf(projector, writers);
    const reached = this.shards.streams.map(async (stream, shard) => {
      if (!(await this.log.hasAfter(writers, shard, positions.get(shard) ?? 0))) return true;
      for (const end = await stream.lastPosition(); ;) {
        const stored = this.watch(projector, String(shard));
        try {
          if (((await this.positionsOf(projector, writers)).get(shard) ?? 0) >= end) return true;
          if (performance.now() >= untilMs) return false;
          await stored.wait(Math.min(POLL_MS, untilMs - performance.now()));
        } finally {
          stored.close();
        }
      }
    });
    return (await Promise.all(reached)).every(Boolean);
  }

  /** For the batches of a shard, or those with a commit of a tenant. */
  watch({ name }: Projector, shardOrTenantHash: string): BatchWatch {
    const event = `${notices.followed(name)} ${shardOrTenantHash}`;
    let end = () => {};
    let timer: NodeJS.Timeout | undefined;
    const ended = new Promise<void>((resolve) => this.batches.on(event, (end = resolve)));
    return {
      wait(timeoutMs) {
        timer = setTimeout(end, timeoutMs);
        return ended;
      },
      close: () => {
        clearTimeout(timer);
        this.batches.off(event, end);
      },
    };
  }

  private async positionsOf(projector: Projector, writers: Writers): Promise<Map<number, number>> {
    const select = `SELECT shard, position FROM ${checkpointsOf(projector)}`;
    const rows = await this.database.queryFor<{ shard: number; position: number }[]>(writers, select, []);
    return new Map(rows.map(({ shard, position }) => [shard, position]));
  }
}
