import { Injectable } from '@nestjs/common';
import { limits, noShare } from '#domain';
import { type Holding, Shares } from '#shares';
import type { FrameFormat } from './frames';

const MIB = 1024 * 1024;
/** Past this, a reader gets no more until it has taken what is waiting. */
const MOST_UNSENT_BYTES = MIB;
/** A reader that takes nothing for this long loses its stream. */
export const STALLED_MS = 30_000;

/** Frames that are being fetched, or that their readers have not taken yet. */
@Injectable()
export class StreamBuffers extends Shares {
  constructor() {
    // Nearly as long as a stalled reader can hold its frames, and shorter than the SDK waits.
    super({ capacity: 128 * MIB, patienceMs: 25_000, refusal: (overShare) => noShare('stream buffers', overShare) });
  }
}

/** A transport's end of one live stream, with the bound on what a slow reader holds. */
export abstract class Outlet {
  abstract readonly format: FrameFormat;
  started = false;
  /** What the reader had not taken when that was last looked at. */
  protected readonly unsent: Holding;
  private isBehind = false;

  constructor(
    private readonly buffers: Shares,
    protected readonly shareKey: string,
  ) {
    this.unsent = buffers.track(shareKey);
  }

  abstract get closed(): boolean;
  protected abstract get unsentBytes(): number;
  abstract write(frames: Buffer): void;
  /** Waits until the reader has taken what was written. False if it takes too long. */
  abstract drained(): Promise<boolean>;
  abstract end(lastFrame: Buffer): void;
  /** Runs `ending` once the reader has gone. */
  abstract onEnd(ending: () => void): void;

  get congested(): boolean {
    if (this.unsentBytes > MOST_UNSENT_BYTES) return true;
    return this.isBehind && this.unsentBytes > 0 && this.buffers.isOverShare(this.shareKey);
  }

  /** Runs `fetchAndWrite` once the tenant has room for a page, whose one event or chunk may have megabytes. */
  async withRoom<T>(fetchAndWrite: () => Promise<T>): Promise<T> {
    const room = await this.buffers.take(this.shareKey, limits.pageBytes);
    try {
      return await fetchAndWrite();
    } finally {
      this.measure();
      room.release();
    }
  }

  /** The stream has been admitted. */
  start(): void {
    this.started = true;
  }

  tick(nowMs: number): void {
    this.measure();
    this.isBehind = this.unsentBytes > 0;
    this.keepAlive?.(nowMs);
  }

  /** For a transport whose heartbeats go by the clock. */
  protected keepAlive?(nowMs: number): void;

  protected measure(): void {
    this.unsent.resize(this.unsentBytes);
  }
}
