import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { SessionlogClient } from '#client';
import { newTenant, runCli, sharedStack, tempDir } from '../../support';

export const jsonLines = (...values) => values.map((value) => `${JSON.stringify(value)}\n`).join('');

/** Someone in a tenant and a folder of their own, with the command line and, to check on it, the SDK. */
export async function newCaller() {
  const { url, token: sign } = sharedStack();
  const token = await sign({ tenant: newTenant(), principal: 'ada', scope: 'read write delegate admin' });
  const options = { cwd: tempDir(), env: { SESSIONLOG_URL: url, SESSIONLOG_TOKEN: token } };
  return {
    options,
    client: new SessionlogClient({ url, token }),
    run: (command, stdin?) => runCli(command.split(' '), { ...options, stdin }),
    write(name, content) {
      mkdirSync(dirname(join(options.cwd, name)), { recursive: true });
      writeFileSync(join(options.cwd, name), content);
    },
  };
}
