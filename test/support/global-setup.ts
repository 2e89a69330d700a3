import { execFileSync } from 'node:child_process';
import { join } from 'node:path';

export default async function setUp(): Promise<void> {
  execFileSync(process.execPath, [join(__dirname, '../../scripts/setup.mjs'), '--no-install'], { stdio: 'inherit' });

  // Outside a test, jest resolves `#auth` and the like to the build, which exists only now.
  const { createCodeCache } = await import('./code-cache');
  const { scratchRoot } = await import('./scratch');
  const { createTemplate, natsServerPath, useNatsOfDebian } = await import('./servers');
  const { startStack } = await import('./stack');

  if (process.env.TEST_NATS_FROM) await useNatsOfDebian(process.env.TEST_NATS_FROM);
  await Promise.all([createTemplate(), natsServerPath(), createCodeCache()]);
  const logFile = join(scratchRoot(), 'shared.log');
  const { dataDir } = await startStack({ env: { SESSIONLOG_SWEEP_SECONDS: '2' }, logFile });
  process.env.TEST_SHARED_STACK = JSON.stringify({ dataDir, logFile });
}
