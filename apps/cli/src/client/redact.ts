import { setTimeout as sleep } from 'node:timers/promises';
import { count, printResult } from '../output';
import { connect, type ClientCommandOptions } from './connect';

const POLL_MS = 250;

export async function redactCommand(
  ref: string,
  seqs: number[],
  options: ClientCommandOptions & { wait?: boolean },
): Promise<void> {
  const client = await connect(options);
  const answer = await client.redact(ref, seqs);
  while (options.wait && answer.redaction === 'pending') {
    await sleep(POLL_MS);
    answer.redaction = (await client.getSession(ref)).redaction ?? 'done';
  }
  const bytes = answer.redaction === 'done' ? 'The bytes are destroyed.' : 'The bytes are being destroyed.';
  printResult(options, answer, `${ref} no longer serves the data of ${count(new Set(seqs).size, 'event')}. ${bytes}`);
}
