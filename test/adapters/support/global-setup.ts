import { execFileSync } from 'node:child_process';
import { mkdirSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import startSharedStack from '../../support/global-setup';

/** Unpacks the SDK's tarball beside the frameworks, so that the specs load what users install, by its public names. */
export default async function setUp(): Promise<void> {
  const target = join(__dirname, '../node_modules/@sessionlog/client');
  rmSync(target, { recursive: true, force: true });
  mkdirSync(target, { recursive: true });
  execFileSync('npm', ['pack', '--silent', '--pack-destination', target], {
    cwd: join(__dirname, '../../../libs/client'),
  });
  const [tarball] = readdirSync(target);
  execFileSync('tar', ['-xzf', tarball, '--strip-components=1'], { cwd: target });

  await startSharedStack();
}
