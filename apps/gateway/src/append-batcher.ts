import { Injectable } from '@nestjs/common';
import { asBuffer, Bus } from '#broker';
import { problemFor } from '#contracts';
import { type BatchedAppend, internal, pack, readBatchAnswers } from '#wire';
import { SERVICE_TIMEOUT_MS } from './services';

type OnAnswer = (answer: { status: number; body: string }) => void;

// A body above this size travels alone, so that every batch fits in a message.
const FULL_BYTES = 256 * 1024;
const FULL_APPENDS = 128;

const lengthOf = (value: unknown) => (value === undefined ? 0 : JSON.stringify(value).length);

// While this many batches are unanswered, the next one gathers for a moment. An idle tenant never waits.
const BUSY_BATCHES = 2;
const GATHER_MS = 2;

/**
 * Sends a tenant's appends that arrive together to ingest as one message: a tick's worth, and more under load. With a
 * message for each, an append takes 18% more CPU.
 */
@Injectable()
export class AppendBatcher {
  private readonly lines = new Map<string, Line>();

  constructor(private readonly bus: Bus) {}

  send(shareKey: string, append: BatchedAppend, body: Buffer): Promise<{ status: number; body: string }> {
    const line = this.lines.get(shareKey) ?? new Line(this.bus, shareKey, () => this.lines.delete(shareKey));
    this.lines.set(shareKey, line);
    return new Promise((resolve) => line.add(append, body, resolve));
  }
}

class Line {
  private appends: BatchedAppend[] = [];
  private bodies: Buffer[] = [];
  private callbacks: OnAnswer[] = [];
  private bytes = 0;
  private unansweredBatches = 0;
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly bus: Bus,
    private readonly shareKey: string,
    private readonly onIdle: () => void,
  ) {}

  add(append: BatchedAppend, body: Buffer, onAnswer: OnAnswer): void {
    // Nothing has been validated yet, so any of these may be as long as a request's headers.
    const { token, ref, key, principal } = append;
    const bytes = body.length + token.length + ref.length + lengthOf(key) + lengthOf(principal);
    if (this.bytes + bytes > FULL_BYTES || this.appends.length >= FULL_APPENDS) this.flush();
    if (this.appends.length === 0) {
      if (this.unansweredBatches < BUSY_BATCHES) setImmediate(() => this.flush());
      else this.timer = setTimeout(() => this.flush(), GATHER_MS);
    }
    this.appends.push(append);
    this.bodies.push(body);
    this.callbacks.push(onAnswer);
    this.bytes += bytes;
  }

  private flush(): void {
    if (this.appends.length === 0) return;
    clearTimeout(this.timer);
    this.unansweredBatches += 1;
    const message = pack(this.appends, this.bodies);
    const waiting = new Map(this.callbacks.entries());
    [this.appends, this.bodies, this.callbacks, this.bytes] = [[], [], [], 0];

    const answered = () => {
      if (--this.unansweredBatches < BUSY_BATCHES) this.flush();
      if (this.unansweredBatches === 0) this.onIdle();
      return true;
    };
    this.bus.requestMany(internal.appendBatch, message, {
      timeoutMs: SERVICE_TIMEOUT_MS,
      tenant: this.shareKey,
      onFailure(outage) {
        const problem = problemFor(outage, false);
        for (const onAnswer of waiting.values()) onAnswer({ status: problem.status, body: JSON.stringify(problem) });
        answered();
      },
      onReply({ data }) {
        for (const { index, status, body } of readBatchAnswers(asBuffer(data))) {
          waiting.get(index)?.({ status, body });
          waiting.delete(index);
        }
        return waiting.size === 0 && answered();
      },
    });
  }
}
