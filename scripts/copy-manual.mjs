// Puts the manual into the SDK's package as it is packed: all that the server's package has besides its build.
import { cpSync, readFileSync, rmSync } from 'node:fs';
import { basename, join } from 'node:path';

const root = join(import.meta.dirname, '..');
const manual = join(root, 'libs/client/manual');

const { files } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
const leftOut = files.filter((entry) => entry.startsWith('!')).map((entry) => basename(entry));
const carried = files.filter((entry) => !entry.startsWith('!') && basename(entry) !== 'dist');

rmSync(manual, { recursive: true, force: true });
for (const entry of ['README.md', 'LICENSE', ...carried]) {
  const filter = (path) => !leftOut.includes(basename(path));
  cpSync(join(root, entry), join(manual, entry), { recursive: true, filter });
}
