import type { OutgoingHttpHeaders, ServerResponse } from 'node:http';
import type { FastifyReply } from 'fastify';
import { limits } from '#domain';
import type { Holding, Shares } from '#shares';
import type { Exchange } from '../http/exchange';

const HEARTBEAT_MS = 15_000;
const HEARTBEAT = Buffer.from(': heartbeat\n\n');
/** Past this, a reader gets no more until it has taken what is waiting. */
const MOST_BUFFERED_BYTES = 1024 * 1024;
const SMALL_BYTES = 16 * 1024;
const STALLED_MS = 30_000;
const FAREWELL_MS = 5000;

/** The response of one live stream: its headers, its heartbeat, and the bound on what a slow reader holds. */
export class SseResponse {
  started = false;
  private readonly raw: ServerResponse;
  private heartbeatAtMs = Infinity;
  /** What the reader had not taken when that was last looked at. */
  private readonly unsent: Holding;
  private isBehind = false;

  constructor(
    private readonly reply: FastifyReply,
    private readonly exchange: Exchange,
    private readonly buffers: Shares,
  ) {
    this.raw = reply.raw;
    this.unsent = exchange.hold(buffers.track(exchange.caller.shareKey));
  }

  get closed(): boolean {
    return this.raw.writableEnded || this.exchange.closed;
  }

  get congested(): boolean {
    if (this.raw.writableLength > MOST_BUFFERED_BYTES) return true;
    return this.isBehind && this.raw.writableLength > 0 && this.buffers.isOverShare(this.exchange.caller.shareKey);
  }

  /** Runs `fetchAndWrite` once the tenant has room for a page, whose one event may have megabytes. */
  async withRoom<T>(fetchAndWrite: () => Promise<T>): Promise<T> {
    const room = await this.buffers.take(this.exchange.caller.shareKey, limits.pageBytes);
    try {
      return await fetchAndWrite();
    } finally {
      this.unsent.resize(this.raw.writableLength);
      room.release();
    }
  }

  start(): void {
    this.started = true;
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

  tick(nowMs: number): void {
    this.measure();
    this.isBehind = this.raw.writableLength > 0;
    if (nowMs < this.heartbeatAtMs) return;
    this.heartbeatAtMs += HEARTBEAT_MS;
    this.write(HEARTBEAT);
  }

  /** Waits until the reader has taken what was written. False if it takes too long. */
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

  private measure(): void {
    this.unsent.resize(this.raw.writableLength);
  }
}
