import { Presets, SingleBar } from 'cli-progress';
import type { OnProgress } from '#projections';

/** Shows a bar for each step on a terminal, and elsewhere a line every few seconds. */
export async function withProgress<T>(work: (onProgress: OnProgress) => Promise<T>): Promise<T> {
  let current: { step: string; bar: SingleBar } | undefined;
  let over = false;
  try {
    return await work((step, done, total) => {
      if (over || total === 0) return;
      if (current?.step !== step) {
        current?.bar.stop();
        const format = `${step} {bar} {percentage}% ({value}/{total})`;
        current = {
          step,
          bar: new SingleBar({ format, barsize: 24, noTTYOutput: true, notTTYSchedule: 5_000 }, Presets.legacy),
        };
        current.bar.start(total, done);
      }
      current.bar.update(done);
    });
  } finally {
    over = true;
    current?.bar.stop();
  }
}
