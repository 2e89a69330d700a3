import { problemFor } from '#contracts';
import { Outage } from '#domain';
import { type FrameFormat, Outlet, STALLED_MS } from '#live';
import { assemble, Failure, RawJson } from '#wire';

/** A request for the stream's next frames. It is held until there are any. */
export interface Pull {
  /** Counts from 1, so a reader that has lost an answer cannot go on as if it had not. Any other ends the stream. */
  readonly batch: unknown;
  readonly answer: (result: RawJson | Failure) => Promise<void> | void;
}

/** An empty answer after this long is the stream's heartbeat. */
const HOLD_MS = 10_000;
/** An answer has at least one write, which may be larger. */
const ANSWER_BYTES = 1024 * 1024;

const frame = (name: string, json: Buffer) => assemble([`,{"frame":"${name}","data":`, json, '}']);

export const streamEnded = () =>
  new Failure(problemFor(new Outage('The stream has ended. Open another from the last cursor.'), true));

/** A live stream over NATS. Frames go out the moment that there are any, but only as the answer to a pull. */
export class PulledFrames extends Outlet {
  static readonly format: FrameFormat = { event: (_, json) => frame('event', json), named: frame };
  readonly format = PulledFrames.format;
  closed = false;
  protected unsentBytes = 0;
  private readonly writes: Buffer[] = [];
  private readonly endings = [() => this.unsent.release()];
  private held: Pull | null = null;
  private nextBatch = 1;
  private onDrained: (() => void) | undefined;
  private timer = setTimeout(() => this.close(), STALLED_MS).unref();

  pull(pull: Pull): void {
    if (this.held) this.answer(this.held, streamEnded());
    this.held = pull;
    if (pull.batch !== this.nextBatch) return this.close();
    if (this.writes.length > 0) this.send();
    else this.after(HOLD_MS, () => this.send());
  }

  write(frames: Buffer): void {
    if (frames.length === 0 || this.closed) return;
    this.unsentBytes += frames.length;
    if (this.writes.push(frames) === 1) queueMicrotask(() => this.writes.length > 0 && this.send());
  }

  /** One that stalls is closed by its timer. */
  async drained(): Promise<boolean> {
    if (this.writes.length > 0 && !this.closed) await new Promise<void>((resolve) => (this.onDrained = resolve));
    return true;
  }

  end(lastFrame: Buffer): void {
    if (this.closed) return;
    this.write(lastFrame);
    this.closed = true;
  }

  onEnd(ending: () => void): void {
    this.endings.push(ending);
  }

  close(): void {
    this.closed = true;
    clearTimeout(this.timer);
    if (this.held) this.answer(this.held, streamEnded());
    this.onDrained?.();
    for (const ending of this.endings.splice(0)) ending();
  }

  private send(): void {
    if (!this.held) return;
    let bytes = 0;
    const tooMany = this.writes.findIndex(({ length }, index) => (bytes += length) > ANSWER_BYTES && index > 0);
    const frames = Buffer.concat(this.writes.splice(0, tooMany === -1 ? Infinity : tooMany));
    this.unsentBytes -= frames.length;
    this.measure();
    this.nextBatch += 1;
    this.answer(this.held, new RawJson(['{"frames":[', frames.subarray(','.length), ']}']));

    this.after(STALLED_MS, () => this.close());
    if (this.writes.length > 0) return;
    if (this.closed) this.close();
    else this.onDrained?.();
  }

  private answer(pull: Pull, result: RawJson | Failure): void {
    this.held = null;
    Promise.resolve(pull.answer(result)).catch(() => this.close());
  }

  private after(ms: number, action: () => void): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(action, ms).unref();
  }
}
