// `npm run fixtures`: writes the data set of the version that is about to be released, in place of any earlier try.
import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

process.chdir(join(import.meta.dirname, '..'));

const { version } = JSON.parse(readFileSync('package.json', 'utf8'));
if (/^## (.+)/m.exec(readFileSync('CHANGELOG.md', 'utf8'))[1] !== version) {
  console.error(`The changelog does not begin with ${version}. A released set never changes: raise the version first.`);
  process.exit(1);
}

const PYTHON = '--env langgraph --env openai-agents --step tests -- -o python_files=write_fixture.py';
for (const command of [
  'test -- --selectProjects e2e --testMatch **/test/fixtures/writer/write.ts',
  '--prefix test/adapters ci',
  'exec -- jest -c test/adapters/jest.config.mjs --testMatch **/test/adapters/fixtures/write.ts',
  `run test:python -- ${PYTHON}`,
]) {
  if (spawnSync('npm', command.split(' '), { stdio: 'inherit' }).status !== 0) process.exit(1);
}
