import { setTimeout as sleep } from 'node:timers/promises';
import { writeJsonFile, writePrivateFile } from '../data-dir/json-file';
import { layoutOf, type Layout } from '../data-dir/layout';
import { withLock } from '../data-dir/lock';
import { DEFAULT_CALLER, newPassword, readSecrets, type Secrets } from '../data-dir/secrets';
import { printResult, type GlobalOptions } from '../output';
import { tryLogin } from '../servers/nats';
import { CALLER_NAME, callerOptions, callersConfig, SERVICES_USER } from '../servers/nats-config';
import { findServer } from '../servers/supervised-server';

type Caller = Secrets['natsCallers'][number];

const RELOAD_TIMEOUT_MS = 20_000;

export async function addCaller(name: string, options: GlobalOptions): Promise<void> {
  if (!CALLER_NAME.test(name) || name === SERVICES_USER) {
    throw new Error(
      `A caller's name is up to 64 of a-z, 0-9, "-" and "_", starts with a letter or a digit, and is not "${SERVICES_USER}"`,
    );
  }
  const layout = layoutOf(options.dataDir);
  const caller = await editSecrets(layout, async (secrets) => {
    const caller = secrets.natsCallers.find(({ user }) => user === name) ?? { user: name, pass: newPassword() };
    await save(layout, { ...secrets, natsCallers: [...without(secrets, name), caller] }, caller, 'accepted');
    return caller;
  });
  const result = callerOptions(caller, (await findServer(layout, 'nats')).port);
  printResult(options, result, JSON.stringify(result, null, 2));
}

export async function removeCaller(name: string, options: GlobalOptions): Promise<void> {
  if (name === DEFAULT_CALLER) throw new Error(`"${name}" is the caller of connection.json, and cannot be removed`);
  const layout = layoutOf(options.dataDir);
  await editSecrets(layout, async (secrets) => {
    const caller = secrets.natsCallers.find(({ user }) => user === name);
    if (!caller)
      throw new Error(`There is no caller "${name}", only ${secrets.natsCallers.map(({ user }) => user).join(', ')}`);
    await save(layout, { ...secrets, natsCallers: without(secrets, name) }, caller, 'refused');
  });
  printResult(options, { removed: name }, `Removed ${name}`);
}

const without = (secrets: Secrets, name: string) => secrets.natsCallers.filter(({ user }) => user !== name);

async function editSecrets<T>(layout: Layout, edit: (secrets: Secrets) => Promise<T>): Promise<T> {
  await readSecrets(layout);
  return withLock(layout.editLock, async () => edit(await readSecrets(layout)));
}

/** Returns once a running server treats the caller's login as it now should. */
async function save(layout: Layout, secrets: Secrets, { user, pass }: Caller, login: 'accepted' | 'refused') {
  await writeJsonFile(layout.secrets, secrets);
  await writePrivateFile(layout.callersConfig, callersConfig(secrets));
  const { port, process: server } = await findServer(layout, 'nats');
  if (!port || !server || (await tryLogin(port, user, pass)) === login) return;

  process.kill(server.pid, 'SIGHUP');
  const deadline = Date.now() + RELOAD_TIMEOUT_MS;
  while ((await tryLogin(port, user, pass)) !== login) {
    if (Date.now() > deadline)
      throw new Error(`The change is saved, but NATS has not taken it up. See ${layout.logs}.`);
    await sleep(50);
  }
}
