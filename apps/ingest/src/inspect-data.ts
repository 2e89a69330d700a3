import { once } from 'node:events';
import { join } from 'node:path';
import { Worker } from 'node:worker_threads';
import { invalid, isRunnerEntry, type NewEvent, type Refusal, Refused } from '#domain';
import { outline, parseKeepingRaw } from '#json';

/** Large data, and the events that have it. */
export interface Inspection {
  readonly data: Uint8Array<ArrayBuffer>;
  readonly events: readonly NewEvent[];
}

/** For each event, whether it is a runner's own entry. */
type Verdict = readonly boolean[] | Refusal;

export function inspectData({ data, events }: Inspection): Verdict {
  const text = Buffer.from(data.buffer);
  try {
    parseKeepingRaw(text, []);
  } catch (error) {
    if (!(error instanceof Refused)) throw error;
    if (error.refusal.code !== 'INVALID_REQUEST') return error.refusal;
    return invalid(`The data_blob ${events[0]?.data_blob} must be one JSON text in UTF-8.`);
  }
  let found: unknown;
  return events.map((event) => isRunnerEntry(event, (_, names) => (found ??= outline(text, names))));
}

/** Scanning 64 MiB can take a second, for which every other append would wait. It takes the data from the caller. */
export async function inspectDataInThread(workerData: Inspection): Promise<Verdict> {
  const options = { workerData, transferList: [workerData.data.buffer], execArgv: [] };
  const [verdict] = (await once(new Worker(join(__dirname, 'inspect-data.thread.js'), options), 'message')) as [
    Verdict,
  ];
  return verdict;
}
