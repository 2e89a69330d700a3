import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { scratchRoot } from './scratch';

const PRELOAD = join(__dirname, 'cached-modules.cjs');
/** With all that they require. Any other module loads in the ordinary way. */
const CACHED = [
  'cli/src/program.js',
  '../libs/blobs/src/store/s3-objects.js',
  ...['up', 'serve', 'maintenance', 'backup'].map((command) => `cli/src/commands/${command}.js`),
  ...['ingest', 'replay', 'retention', 'session-lifecycle', 'gateway'].map((service) => `${service}/src/index.js`),
].map((file) => join(__dirname, '../../dist/apps', file));

/** Finds and compiles the build's modules once for this run. */
export async function createCodeCache(): Promise<void> {
  const TEST_CODE_CACHE = join(scratchRoot(), 'code-cache');
  await promisify(execFile)(process.execPath, [PRELOAD, ...CACHED], { env: { TEST_CODE_CACHE } });
  process.env.TEST_CODE_CACHE = TEST_CODE_CACHE;
}

/** What a Node process needs to use this run's cache, if there is one. */
export function codeCache(): { flags: string[]; env: Record<string, string> } {
  const { TEST_CODE_CACHE } = process.env;
  return TEST_CODE_CACHE ? { flags: ['--require', PRELOAD], env: { TEST_CODE_CACHE } } : { flags: [], env: {} };
}
