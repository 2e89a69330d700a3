import type { ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import type { Caller } from '#auth';
import type { Holding } from '#shares';

export interface Credentials {
  readonly token: string;
  /** The token came as `?access_token=`, which only a read token may. */
  readonly tokenInUrl: boolean;
}

/** A response that waits behind another on its connection is never told that the connection has closed. */
const queuedBySocket = new WeakMap<Socket, Set<Exchange>>();

/** One request of a known caller, from its headers until its response has gone out or its connection has closed. */
export class Exchange {
  /** Nobody is waiting for an answer any more. */
  closed = false;
  private readonly endings: (() => void)[] = [];
  private prolonged = false;

  constructor(
    readonly caller: Caller,
    readonly credentials: Credentials,
    response: ServerResponse,
  ) {
    const { socket } = response.req;
    this.closed = socket.destroyed;
    const queued = response.socket ? null : queuedOn(socket).add(this);
    response.on('close', () => {
      queued?.delete(this);
      this.close();
    });
  }

  /** Releases it when the exchange is over. */
  hold(holding: Holding): Holding {
    this.onEnd(() => holding.release());
    return holding;
  }

  onEnd(ending: () => void): void {
    this.endings.push(ending);
    this.endIfOver();
  }

  /** For work that goes on, and keeps its memory, though the caller hangs up. Returns the function that ends it. */
  prolong(): () => void {
    this.prolonged = true;
    return () => {
      this.prolonged = false;
      this.endIfOver();
    };
  }

  close(): void {
    this.closed = true;
    this.endIfOver();
  }

  private endIfOver(): void {
    if (this.closed && !this.prolonged) for (const ending of this.endings.splice(0)) ending();
  }
}

function queuedOn(socket: Socket): Set<Exchange> {
  const known = queuedBySocket.get(socket);
  if (known) return known;
  const open = new Set<Exchange>();
  queuedBySocket.set(socket, open);
  socket.once('close', () => open.forEach((exchange) => exchange.close()));
  return open;
}
