import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { SessionAddress } from '#domain';
import { type DivergenceKind, notices } from '#log';
import type { Deployment } from '../deployment';
import type { ShardRun } from '../projector/shard-run';
import type { MendedRows, Span } from './mend-session';
import { Overtaken } from './republish';
import { rewriteRows } from './rewrite-rows';
import { readStored } from './stored-session';

const POLL_MS = 10;
const MOST_POLLS = 1000;

export async function readRows({ database, log, marks }: Deployment, address: SessionAddress) {
  const shard = log.shardOf(address);
  return readStored(database, shard, address, await marks.recent(shard));
}

/** The rows of the shard that `projector` runs on. */
export class ShardRows implements MendedRows {
  constructor(
    private readonly projector: ShardRun,
    private readonly deployment: Deployment,
  ) {}

  read(address: SessionAddress) {
    return readRows(this.deployment, address);
  }

  async setAside(address: SessionAddress, kind: DivergenceKind): Promise<string> {
    const attempt = randomUUID();
    await this.projector.setAside(address, kind, attempt);
    return attempt;
  }

  rewrite(address: SessionAddress, span: Span, attempt: string): Promise<void> {
    return rewriteRows(this.deployment.database, this.deployment.log, address, span, attempt);
  }

  async release(address: SessionAddress, last: number): Promise<boolean> {
    const { checkpoint } = this.projector;
    const { log } = this.deployment;
    // Rows must not be ahead of the checkpoint, or the projector would meet their commits again.
    for (let polls = 0; checkpoint.position < last; polls++) {
      if (polls === MOST_POLLS) throw new Overtaken();
      await sleep(POLL_MS);
    }
    return this.projector.inTurn(async (client) => {
      const { stream, subject } = log.locate(address);
      if (((await stream.next(subject, last))?.position ?? Infinity) <= checkpoint.position) return false;
      await client.query('DELETE FROM divergences WHERE session_hash = $1', [address.sessionHash]);
      log.bus.notify(notices.disposalsDue);
      return true;
    });
  }
}
