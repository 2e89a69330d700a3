import { createHash } from 'node:crypto';
import { cp, readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';

const CACHE = 'node_modules/.cache/sessionlog-dashboard';
const SOURCE_FOLDERS = ['apps/dashboard', 'libs/client/src'];

async function fingerprint() {
  const listed = await Promise.all(
    SOURCE_FOLDERS.map((folder) => readdir(folder, { recursive: true, withFileTypes: true })),
  );
  const sources = listed
    .flat()
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name))
    .filter((file) => !/\.spec\.ts$|node_modules/.test(file));
  const hash = createHash('sha256');
  for (const file of ['package.json', ...sources.sort()]) hash.update(`${file}\0`).update(await readFile(file));
  // A packed copy has no lock file.
  return hash.update(await readFile('package-lock.json').catch(() => '')).digest('hex');
}

/** Puts the dashboard's static files in `target`. Vite runs only if a source has changed since it last did. */
export async function buildDashboard(target) {
  const files = join(process.cwd(), CACHE, 'files');
  const stamp = join(CACHE, 'fingerprint');
  const current = await fingerprint();
  if ((await readFile(stamp, 'utf8').catch(() => null)) !== current) {
    await rm(CACHE, { recursive: true, force: true });
    // Under a test runner NODE_ENV is "test", and Vite would bundle React's development build.
    process.env.NODE_ENV = 'production';
    const { build } = await import('vite');
    await build({
      configFile: 'apps/dashboard/vite.config.mjs',
      logLevel: 'warn',
      build: { outDir: files, emptyOutDir: true },
    });
    await writeFile(stamp, current);
  }
  await cp(files, target, { recursive: true });
}
