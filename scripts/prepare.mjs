// npm runs `prepare` when it packs this package or installs it from git, and then it has to be built.
// It also runs it for `npm install` and `npx sessionlog` in a clone, which must not rebuild under a running server.
import { execSync } from 'node:child_process';
import { realpathSync } from 'node:fs';
import { join, sep } from 'node:path';

const root = realpathSync(join(import.meta.dirname, '..'));
const { npm_command: command, INIT_CWD: invokedIn = root } = process.env;
const inClone = (realpathSync(invokedIn) + sep).startsWith(root + sep);

if (!inClone || command === 'pack' || command === 'publish') {
  // Standard output belongs to `npm pack --json`.
  execSync('npm run --silent build', { stdio: ['ignore', 2, 2] });
}
