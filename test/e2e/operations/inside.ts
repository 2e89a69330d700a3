import { connect } from 'nats';
import { notices } from '#broker';
import { sessionHashOf } from '#domain';
import { runCli, type Stack } from '../../support';

export const hashOf = (ref: string) => sessionHashOf({ tenant: 'local', principal: 'me', ref });

/** In the services' account, where the streams are. */
export async function withStreams(stack: Stack, work) {
  const { host, username, password } = new URL(stack.natsUrl);
  const connection = await connect({ servers: host, user: username, pass: password });
  try {
    return await work((await connection.jetstreamManager()).streams, connection);
  } finally {
    await connection.close();
  }
}

/** A shard's new owner first counts every session's commits, and would mend damage that is done meanwhile. */
export function untilSurveyed(stack: Stack): Promise<void> {
  return withStreams(stack, async (_, connection) => {
    for await (const notice of connection.subscribe(notices.sound, { max: 1, timeout: 60_000 })) void notice;
  });
}

/** Calls an operation over NATS, for those that have no HTTP route. */
export async function send(stack: Stack, operation: string, fields: object) {
  const connection = await connect(stack.connection.nats);
  const request = {
    id: '1',
    pattern: `sessionlog.v1.${operation}`,
    data: { token: stack.connection.token, ...fields },
  };
  const reply = await connection
    .request(request.pattern, JSON.stringify(request), { timeout: 20_000 })
    .finally(() => connection.close());
  return reply.json().response;
}

/** Runs a command with `--json`, and gives its exit code beside its result. */
export async function command(dataDir: string, ...args: string[]) {
  const { code, stdout, stderr } = await runCli([...args, '--json'], { dataDir });
  return { code, stderr, ...JSON.parse(stdout || '{}') };
}
