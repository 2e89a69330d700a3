// Builds the server, the dashboard and the SDK's package.
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { buildDashboard } from './build-dashboard.mjs';
import { compile } from './compile.mjs';

process.chdir(join(import.meta.dirname, '..'));

await rm('dist', { recursive: true, force: true });
await compile(['apps', 'libs']);
await buildDashboard('dist/apps/dashboard');
await import('./build-client.mjs');
