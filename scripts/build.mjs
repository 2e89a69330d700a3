// Compiles each source file to the same path under dist/, then builds the dashboard and the SDK's package.
// Types are checked by `npm run typecheck`.
import { transformFile } from '@swc/core';
import { chmod, mkdir, readdir, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { buildDashboard } from './build-dashboard.mjs';

process.chdir(join(import.meta.dirname, '..'));

const listed = await Promise.all(
  ['apps', 'libs'].map(async (group) => (await readdir(group, { recursive: true })).map((file) => join(group, file))),
);
const sources = listed
  .flat()
  .filter(
    (file) => /^(apps|libs)\/[^/]+\/src\/.*(?<!\.spec|\.d)\.ts$/.test(file) && !file.startsWith('apps/dashboard'),
  );

await rm('dist', { recursive: true, force: true });
await Promise.all(
  sources.map(async (source) => {
    const target = join('dist', source.replace(/\.ts$/, '.js'));
    const { code } = await transformFile(source);
    await mkdir(dirname(target), { recursive: true });
    await writeFile(target, code);
    if (code.startsWith('#!')) await chmod(target, 0o755);
  }),
);
await buildDashboard('dist/apps/dashboard');
await import('./build-client.mjs');
