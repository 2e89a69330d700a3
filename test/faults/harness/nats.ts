import { connect, type JetStreamManager, type NatsConnection } from 'nats';

/** Gives `work` a connection in the services' account. */
export async function withNats<T>(
  natsUrl: string,
  work: (manager: JetStreamManager, connection: NatsConnection) => Promise<T>,
): Promise<T> {
  const urls = natsUrl.split(',').map((url) => new URL(url));
  const { username: user, password: pass } = urls[0];
  const connection = await connect({ servers: urls.map(({ host }) => host), user, pass });
  try {
    return await work(await connection.jetstreamManager({ checkAPI: false }), connection);
  } finally {
    await connection.close();
  }
}
