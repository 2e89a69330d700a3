export abstract class Logger {
  abstract debug(fields: object, message: string): void;
  abstract info(fields: object, message: string): void;
  abstract warn(fields: object, message: string): void;
  abstract error(fields: object, message: string): void;
}

/** The process that the libraries run in: one that serves, or a maintenance command. */
export abstract class Host {
  abstract readonly serves: boolean;
  /** Aborts when the process begins to stop, before anything is drained. */
  abstract readonly stopping: AbortSignal;

  /** A service tries until `attempt` works. A command gives up at once. */
  abstract reach<T>(server: string, attempt: () => Promise<T>): Promise<T>;

  /** What was opened last is closed first, also when the start fails halfway. */
  abstract onEnd(close: () => unknown): void;
}

/** What a connection needs beside its URL. */
export interface NatsLogin {
  readonly token?: string;
  readonly credsFile?: string;
  readonly nkeyFile?: string;
  readonly caFile?: string;
  readonly certFile?: string;
  readonly keyFile?: string;
  /** The TLS handshake comes before the server's greeting. */
  readonly tlsFirst?: boolean;
}

export abstract class BrokerSettings {
  abstract readonly natsUrl: string | null;
  abstract readonly natsLogin: NatsLogin;
  /** What all streams on disk reserve together, for one replica. Null reserves only where the account demands it. */
  abstract readonly natsMaxBytes: number | null;
  abstract readonly blobsInNats: boolean;
  /** Null takes the number that the first start fixed, or 1. */
  abstract readonly shards: number | null;
  abstract readonly replicas: number;
  /** For each shard. Null leaves the streams' sizes as they are. */
  abstract readonly shardMaxBytes: number | null;
  abstract readonly draftsMaxBytes: number;
  /** A folder on the disk that NATS stores on, if this process can see one. */
  abstract readonly diskPath: string | null;
}
