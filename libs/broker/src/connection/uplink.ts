import { setTimeout as sleep } from 'node:timers/promises';
import { ErrorCode, Events, type Msg, type NatsConnection } from 'nats';
import type { Logger } from '../host';
import { describeError } from './failures';
import { type Membership, Subscriptions } from './subscriptions';

/** Connects to one of the listed servers, or of the further `nodes`. */
export type Dial = (nodes: readonly string[]) => Promise<NatsConnection>;

interface Listener {
  onChange(connected: boolean): void;
  /** `connection` has been replaced. The earlier one still gets the replies to its requests. */
  onMove(): void;
  onEnd(earlier: NatsConnection): void;
}

/** For the other nodes to hear of the new subscriptions. */
const OVERLAP_MS = 1000;
const REDIAL_MS = 500;

/**
 * The connection in use. When its node announces lame-duck mode, it is replaced by one to another node. The client by
 * itself would stay until it is cut off, and the requests that it had taken then would never be answered.
 */
export class Uplink {
  /** How often NATS has refused something other than a subject or a login, such as one subscription too many. */
  protocolErrors = 0;
  private readonly subscriptions = new Subscriptions();
  private readonly open = new Set<NatsConnection>();
  private leaving: NatsConnection | null = null;

  constructor(
    public connection: NatsConnection,
    private readonly dial: Dial,
    private readonly logger: Logger,
    private readonly listener: Listener,
  ) {
    void this.follow(connection);
  }

  subscribe(subject: string, queue: string | undefined, onMessage: (message: Msg) => void): Membership {
    return this.subscriptions.add(this.connection, subject, queue, onMessage);
  }

  async close(): Promise<void> {
    this.leaving = null;
    await Promise.all([...this.open].map((connection) => connection.close()));
  }

  private async follow(connection: NatsConnection): Promise<void> {
    this.open.add(connection);
    let [connected, complaint] = [true, ''];
    for await (const status of connection.status()) {
      const { type } = status;
      if (connection !== this.connection) {
        if (type === Events.Disconnect) this.listener.onEnd(connection);
        // A client that is closed while it dials connects all the same, and then stays.
        if (type === Events.Reconnect) break;
      } else if (type === Events.Disconnect || type === Events.Reconnect) {
        // The client reports each login that is refused as one more loss, and later as one more reconnect.
        if (connected === (type === Events.Reconnect)) continue;
        [connected, this.leaving, complaint] = [!connected, null, ''];
        this.logger.warn({}, connected ? 'Reconnected to NATS' : 'Lost the connection to NATS');
        this.listener.onChange(connected);
      } else if (type === Events.LDM && !this.leaving && connection.info?.cluster) {
        void this.leave(connection);
      } else if (type === Events.Error) {
        if (status.data === ErrorCode.ProtocolError) this.protocolErrors += 1;
        if (complaint !== describeError(status)) this.logger.warn({}, (complaint = describeError(status)));
      }
    }
    this.open.delete(connection);
    await connection.close();
  }

  /** A node in lame-duck mode takes no new connection, so whichever answers is another. */
  private async leave(earlier: NatsConnection): Promise<void> {
    this.leaving = earlier;
    let next = null;
    while (!next && this.leaving === earlier) {
      next = await this.dial(earlier.info?.connect_urls ?? []).catch(() => sleep(REDIAL_MS, null, { ref: false }));
    }
    if (!next || this.leaving !== earlier) return next?.close();

    [this.connection, this.leaving] = [next, null];
    void this.follow(next);
    this.subscriptions.moveTo(next);
    this.listener.onMove();
    this.logger.info({ node: next.info?.server_name }, 'Moved away from a NATS node in lame-duck mode');
    await sleep(OVERLAP_MS, undefined, { ref: false });
    await this.subscriptions.leaveEarlier();
  }
}
