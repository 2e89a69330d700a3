import { Injectable } from '@nestjs/common';
import { asBuffer, Bus } from '#broker';
import { problemFor } from '#contracts';
import { carrierOf, endSpan, startNatsSpan } from '#runtime';
import { untraced } from '#shares';
import { type BatchedWrite, pack, readBatchAnswers, SERVICE_TIMEOUT_MS } from '#wire';

type OnAnswer = (answer: { status: number; body: string }) => void;

// A body above this size travels alone, so that every batch fits in a message.
const FULL_BYTES = 256 * 1024;
const FULL_WRITES = 128;

const lengthOf = (value: unknown) => (value === undefined ? 0 : JSON.stringify(value).length);

// While this many batches are unanswered, the next one gathers for a moment. An idle tenant never waits.
const BUSY_BATCHES = 2;
const GATHER_MS = 2;

/**
 * Sends a tenant's appends, or its drafts' chunks, that arrive together to ingest as one message: a tick's worth, and
 * more under load. With a message for each, an append takes 18% more CPU.
 */
@Injectable()
export class WriteBatcher {
  private readonly lines = new Map<string, Line>();

  constructor(private readonly bus: Bus) {}

  send(
    subject: string,
    shareKey: string,
    write: BatchedWrite,
    body: Buffer,
  ): Promise<{ status: number; body: string }> {
    const key = subject + shareKey;
    const line = this.lines.get(key) ?? new Line(this.bus, subject, shareKey, () => this.lines.delete(key));
    this.lines.set(key, line);
    const span = startNatsSpan(subject);
    if (!span) return new Promise((resolve) => line.add(write, body, resolve));

    // The message is no one caller's, so each write carries its own trace.
    return new Promise((resolve) => {
      const onAnswer: OnAnswer = (answer) => {
        endSpan(span, answer.status >= 500 ? String(answer.status) : undefined);
        resolve(answer);
      };
      untraced(() => line.add({ ...write, trace: carrierOf(span) }, body, onAnswer));
    });
  }
}

class Line {
  private writes: BatchedWrite[] = [];
  private bodies: Buffer[] = [];
  private callbacks: OnAnswer[] = [];
  private bytes = 0;
  private unansweredBatches = 0;
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly bus: Bus,
    private readonly subject: string,
    private readonly shareKey: string,
    private readonly onIdle: () => void,
  ) {}

  add(write: BatchedWrite, body: Buffer, onAnswer: OnAnswer): void {
    // Nothing has been validated yet, so any of these may be as long as a request's headers.
    const { token, ref, key, principal, trace } = write;
    const bytes = body.length + token.length + ref.length + lengthOf(key) + lengthOf(principal) + lengthOf(trace);
    if (this.bytes + bytes > FULL_BYTES || this.writes.length >= FULL_WRITES) this.flush();
    if (this.writes.length === 0) {
      if (this.unansweredBatches < BUSY_BATCHES) setImmediate(() => this.flush());
      else this.timer = setTimeout(() => this.flush(), GATHER_MS);
    }
    this.writes.push(write);
    this.bodies.push(body);
    this.callbacks.push(onAnswer);
    this.bytes += bytes;
  }

  private flush(): void {
    if (this.writes.length === 0) return;
    clearTimeout(this.timer);
    this.unansweredBatches += 1;
    const message = pack(this.writes, this.bodies);
    const waiting = new Map(this.callbacks.entries());
    [this.writes, this.bodies, this.callbacks, this.bytes] = [[], [], [], 0];

    const answered = () => {
      if (--this.unansweredBatches < BUSY_BATCHES) this.flush();
      if (this.unansweredBatches === 0) this.onIdle();
      return true;
    };
    this.bus.requestMany(this.subject, message, {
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
