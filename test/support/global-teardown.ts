import { existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { layoutOf } from '../../apps/cli/src/data-dir/layout';
import { isRunning } from '../../apps/cli/src/data-dir/process-identity';
import { stopLeftover } from '../../apps/cli/src/servers/supervised-server';
import { startedProcessesFile } from './cli';
import { eventually } from './eventually';
import { scratchRoot } from './scratch';

/** Stops the shared stack, and whatever a failed test left running. */
export default async function tearDown(): Promise<void> {
  const started = readFileSync(startedProcessesFile(), 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  const signalAll = (signal: NodeJS.Signals) =>
    started.filter(isRunning).forEach(({ pid }) => process.kill(pid, signal));
  signalAll('SIGCONT');
  signalAll('SIGTERM');
  await eventually(() => !started.some(isRunning)).catch(() => signalAll('SIGKILL'));

  const folders = readdirSync(scratchRoot()).map((name) => join(scratchRoot(), name));
  for (const folder of new Set([...folders, ...started.flatMap(({ dataDir }) => dataDir ?? [])])) {
    const layout = layoutOf(folder);
    if (existsSync(layout.run)) await Promise.all([stopLeftover(layout, 'nats'), stopLeftover(layout, 'postgres')]);
  }
  rmSync(scratchRoot(), { recursive: true, force: true });
  delete process.env.TEST_SCRATCH;
}
