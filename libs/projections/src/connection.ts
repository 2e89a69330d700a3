import { Socket } from 'node:net';
import { Client, type ClientConfig, escapeIdentifier, TypeOverrides, types } from 'pg';
import { driverUrl } from './tls';

export const CONNECT_TIMEOUT_MS = 4000;
export const QUERY_TIMEOUT_MS = 8000;
export const APPLICATION_NAME = 'sessionlog';
const KEEPALIVE_AFTER_MS = 5000;
/** A transaction whose process or link has gone silent would otherwise keep its rows locked. */
const SILENT_TRANSACTION_MS = 15_000;

/** Every bigint here is a count, a position or a time, well inside what a double holds exactly. */
const numericBigints = new TypeOverrides();
numericBigints.setTypeParser(types.builtins.INT8, Number);

/** Makes connections to one database, and can cut them all: on a silent link, no polite goodbye ever ends. */
export class Connector {
  private readonly sockets = new Set<Socket>();

  readonly config: ClientConfig = {
    application_name: APPLICATION_NAME,
    types: numericBigints,
    connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
    keepAlive: true,
    keepAliveInitialDelayMillis: KEEPALIVE_AFTER_MS,
    stream: () => {
      const socket = new Socket().once('close', () => this.sockets.delete(socket));
      this.sockets.add(socket);
      return socket;
    },
  };

  readonly url: string;
  /** The first statements of a connection. A pooler would refuse them as parameters of its start. */
  readonly settings: string;

  /** With a `schema`, no name without one can mean another application's table. */
  constructor(url: string, schema?: string) {
    this.url = driverUrl(url);
    const searchPath = schema === undefined ? '' : `SET search_path = ${escapeIdentifier(schema)};`;
    this.settings = `${searchPath} SET idle_in_transaction_session_timeout = ${SILENT_TRANSACTION_MS};`;
  }

  newClient(queryTimeoutMs: number): Client {
    return new Client({ ...this.config, connectionString: this.url, query_timeout: queryTimeoutMs });
  }

  cutAll(): void {
    for (const socket of this.sockets) socket.destroy();
  }
}

const GOODBYE_MS = 1000;

export async function hangUp(client: Client): Promise<void> {
  const cut = setTimeout(() => client.connection.stream.destroy(), GOODBYE_MS);
  await client.end().finally(() => clearTimeout(cut));
}

/** A connection in an unknown state must never serve another caller, so it is closed. */
export async function endTransaction(client: Client | undefined, sound: boolean): Promise<void> {
  const ended = sound && (await client?.query('ROLLBACK').catch(() => undefined));
  if (!ended) void client?.end();
}
