// Streams numbers until it is stopped, then appends how many. With "idle" it writes one chunk, and only waits.
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { SessionlogClient } from 'sessionlog/client';

const [url, token, mode] = process.argv.slice(2);

const log = new SessionlogClient({ url, token });
await log.withLease('main', { holder: 'other process', ttl_seconds: 3600 }, async (run) => {
  let count = 0;
  while (!run.signal.aborted) {
    await run.draft.write(count++);
    await (mode === 'idle' ? once(run.signal, 'abort') : sleep(1));
  }
  await run.append({ type: 'message', data: { count, reason: run.signal.reason.problem.reason } });
});
