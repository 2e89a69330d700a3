import type { OutgoingHttpHeaders, ServerResponse } from 'node:http';
import type { FastifyReply } from 'fastify';
import { Outlet, STALLED_MS } from '#live';
import type { Shares } from '#shares';
import type { Exchange } from './exchange';
import { sseFrames } from './sse-frames';

const HEARTBEAT_MS = 15_000;
const HEARTBEAT = Buffer.from(': heartbeat\n\n');
const SMALL_BYTES = 16 * 1024;
const FAREWELL_MS = 5000;

/** The response of one live stream: its headers, its heartbeat and its end. */
export class SseResponse extends Outlet {
  readonly format = sseFrames;
  private readonly raw: ServerResponse;
  private heartbeatAtMs = Infinity;

  constructor(
    private readonly reply: FastifyReply,
    private readonly exchange: Exchange,
    buffers: Shares,
  ) {
    super(buffers, exchange.caller.shareKey);
    this.raw = reply.raw;
    exchange.hold(this.unsent);
  }

  get closed(): boolean {
    return this.raw.writableEnded || this.exchange.closed;
  }

  protected get unsentBytes(): number {
    return this.raw.writableLength;
  }

  override start(): void {
    super.start();
    this.heartbeatAtMs = Date.now() + HEARTBEAT_MS;
    this.reply.hijack();
    // Without chunked encoding a frame is one write, of the same bytes for every reader. The connection's end is the body's.
    this.raw.removeHeader('transfer-encoding');
    this.raw.writeHead(200, {
      ...(this.reply.getHeaders() as OutgoingHttpHeaders),
      'content-type': 'text/event-stream; charset=utf-8',
      'cache-control': 'no-store, no-transform',
      'x-accel-buffering': 'no',
      connection: 'close',
    });
    this.raw.flushHeaders();
    // Heartbeats keep this from running out, unless they are stuck behind what the reader does not take.
    this.raw.req.socket.setTimeout(STALLED_MS + FAREWELL_MS);
  }

  write(frames: Buffer): void {
    if (frames.length > 0 && !this.closed)
      this.raw.write(frames, frames.length < SMALL_BYTES ? undefined : () => this.measure());
  }

  protected override keepAlive(nowMs: number): void {
    if (nowMs < this.heartbeatAtMs) return;
    this.heartbeatAtMs += HEARTBEAT_MS;
    this.write(HEARTBEAT);
  }

  async drained(): Promise<boolean> {
    if (!this.raw.writableNeedDrain || this.closed) return true;
    return new Promise((resolve) => {
      const finish = (drained: boolean) => {
        clearTimeout(timer);
        this.raw.off('drain', onDrain).off('close', onDrain);
        resolve(drained);
      };
      const onDrain = () => finish(true);
      const timer = setTimeout(finish, STALLED_MS, false);
      this.raw.on('drain', onDrain).on('close', onDrain);
    });
  }

  end(lastFrame: Buffer): void {
    if (this.closed) return;
    this.raw.end(lastFrame);
    const timer = setTimeout(() => this.raw.destroy(), FAREWELL_MS).unref();
    this.raw.once('close', () => clearTimeout(timer));
  }

  onEnd(ending: () => void): void {
    this.exchange.onEnd(ending);
  }
}
