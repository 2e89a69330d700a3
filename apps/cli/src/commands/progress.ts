import { Presets, SingleBar } from 'cli-progress';
import type { OnProgress } from '#recovery';
import { printProgress } from '../output';

const LINE_EVERY_MS = 5_000;

interface Meter {
  update(done: number): void;
  stop(): void;
}

/** Shows a bar for each step on a terminal, and elsewhere a line every few seconds. */
export async function withProgress<T>(work: (onProgress: OnProgress) => Promise<T>): Promise<T> {
  let current: { step: string; meter: Meter } | undefined;
  let over = false;
  try {
    return await work((step, done, total) => {
      if (over || total === 0) return;
      if (current?.step !== step) {
        current?.meter.stop();
        current = { step, meter: process.stderr.isTTY ? bar(step, total) : lines(step, total) };
      }
      current.meter.update(done);
    });
  } finally {
    over = true;
    current?.meter.stop();
  }
}

function bar(step: string, total: number): Meter {
  const format = `${step} {bar} {percentage}% ({value}/{total})`;
  // By default it turns line wrapping off, and Ctrl-C would leave it so.
  const bar = new SingleBar({ format, barsize: 24, linewrap: true }, Presets.legacy);
  bar.start(total, 0);
  return bar;
}

function lines(step: string, total: number): Meter {
  let dueMs = 0;
  return {
    update(done) {
      if (Date.now() < dueMs) return;
      dueMs = Date.now() + LINE_EVERY_MS;
      printProgress(`${step}: ${done} of ${total}`);
    },
    stop() {},
  };
}
