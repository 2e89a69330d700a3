import { chmodSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { startStack, tempDir } from '../../support';
import { append, read } from './http';

// It downloads packages, so it runs only where that is asked for.
(process.env.TEST_EVERYTHING ? it : it.skip)(
  'fetches both servers when none is installed, and only once',
  async () => {
    // Under root, the user that Postgres runs as must reach the cache.
    const cache = mkdtempSync(join(tmpdir(), 'sessionlog-cache-'));
    chmodSync(cache, 0o755);
    const options = { dataDir: tempDir(), env: { SESSIONLOG_SERVER_PATH: tempDir(), SESSIONLOG_CACHE_DIR: cache } };
    try {
      const first = await startStack(options);
      expect(first.output()).toMatch(/Getting nats-server .* from/);
      expect(first.output()).toMatch(/Getting Postgres .* from/);
      for (const pid of [first.connection.pids.nats, first.connection.pids.postgres]) {
        expect(readFileSync(`/proc/${pid}/cmdline`, 'utf8')).toContain(cache);
      }
      await append(first, 'main', ['kept'], { durability: 'projected' });
      await first.stop();

      const second = await startStack(options);
      expect(second.output()).not.toContain('Getting');
      expect(await read(second, 'main')).toEqual(['kept']);
      await second.stop();
    } finally {
      rmSync(cache, { recursive: true });
    }
  },
  600_000,
);
