import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from '#broker';
import { type Connector, hangUp } from './connection';

const PROBE_EVERY_MS = 1000;
const SILENT_MS = 8000;

/** Tells whether this process reaches Postgres. When the link goes silent, it cuts every connection on it. */
export class LinkWatch {
  reachable = true;
  private readonly stopping = new AbortController();
  private readonly running: Promise<void>;

  constructor(
    private readonly connector: Connector,
    private readonly logger: Logger,
  ) {
    this.running = this.run(this.stopping.signal);
  }

  stop(): Promise<void> {
    this.stopping.abort();
    return this.running;
  }

  private async run(signal: AbortSignal): Promise<void> {
    const pause = () => sleep(PROBE_EVERY_MS, undefined, { signal }).catch(() => undefined);
    while (!signal.aborted) {
      const client = this.connector.newClient(SILENT_MS).on('error', () => undefined);
      const end = () => void hangUp(client);
      signal.addEventListener('abort', end);
      try {
        for (await client.connect(); !signal.aborted; await pause()) {
          await client.query('');
          this.reachable = true;
        }
      } catch (err) {
        if (signal.aborted) return;
        if (this.reachable) this.logger.warn({ err }, 'Postgres cannot be reached');
        // The pool would hand out its dead connections for as long as TCP takes to give up.
        if (this.reachable && /read timeout/i.test(String(err))) this.connector.cutAll();
        this.reachable = false;
      } finally {
        signal.removeEventListener('abort', end);
        await hangUp(client);
      }
      await pause();
    }
  }
}
