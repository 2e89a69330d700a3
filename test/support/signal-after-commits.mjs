// Preloaded into a service. It signals its own process just after a chosen commit, as the file TEST_SIGNAL_FILE says.
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import log from '#log';

const { SessionWriter } = log;
const file = process.env.TEST_SIGNAL_FILE;
const { publish } = SessionWriter.prototype;

SessionWriter.prototype.publish = async function (key, ...rest) {
  const position = await publish.call(this, key, ...rest);
  const plan = position !== null && existsSync(file) && JSON.parse(readFileSync(file, 'utf8'));
  if (!plan || plan.tenant !== key.tenant || plan.service !== process.argv.at(-1)) return position;
  if (plan.commits > 1) {
    writeFileSync(file, JSON.stringify({ ...plan, commits: plan.commits - 1 }));
  } else {
    rmSync(file);
    process.kill(process.pid, plan.signal);
  }
  return position;
};
