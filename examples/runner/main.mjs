// A runner that works under a lease until the user speaks again.
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { isSessionlogError, SessionlogClient } from 'sessionlog/client';

const { url, token } = JSON.parse(readFileSync(process.argv[2] ?? '.sessionlog/connection.json', 'utf8'));
const log = new SessionlogClient({ url, token });

try {
  await log.withLease('example-runner', { holder: `runner-${process.pid}` }, async ({ append, signal }) => {
    for (let step = 1; step <= 120; step++) {
      await append({ type: 'progress', data: { step } });
      console.log(`step ${step}`);
      await sleep(1_000, undefined, { signal }); // Stands for a model call. Pass `signal` to a real one too.
    }
  });
  console.log('done');
} catch (error) {
  if (!isSessionlogError(error, 'SESSION_TAKEN_OVER')) throw error;
  console.log(`stopped: ${error.problem.reason}`);
}
