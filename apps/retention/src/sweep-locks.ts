import { Injectable } from '@nestjs/common';
import { Bus } from '#broker';
import { Outage } from '#domain';
import { Database } from '#projections';

/** Any number of copies may sweep. A lock spares them from repeating each other, and goes with a copy that dies. */
@Injectable()
export class SweepLocks {
  constructor(
    private readonly bus: Bus,
    private readonly database: Database,
  ) {}

  /** False if another copy holds the lock. */
  async exclusively(lock: number, signal: AbortSignal, work: (held: AbortSignal) => Promise<void>): Promise<boolean> {
    // A copy that is cut off from NATS must leave the lock to one that is not.
    if (!this.bus.connected) throw new Outage('NATS cannot be reached.');
    const done = await this.database.exclusively(lock, { wait: false, heartbeat: true }, async (_, lost) => {
      const held = new AbortController();
      const abort = () => held.abort();
      for (const source of [signal, lost]) source.addEventListener('abort', abort);
      signal.throwIfAborted();
      await work(held.signal).finally(() => signal.removeEventListener('abort', abort));
      return true;
    });
    return done ?? false;
  }
}
