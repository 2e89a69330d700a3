import {
  GetObjectCommand,
  DeleteObjectCommand,
  ListObjectsV2Command,
  PutObjectCommand,
  S3Client,
} from '@aws-sdk/client-s3';
import { ownerAddress } from '#domain';
import type { Stack } from '../../support';
import { withNats } from '../../support/stored';

/** Reaches past the product, into a store, with that store's own client. */
export interface Backdoor {
  /** The keys of a tenant's objects, sorted. */
  keys(tenant: string): Promise<string[]>;
  read(key: string): Promise<Buffer>;
  /** Null deletes it. */
  replace(key: string, bytes: Buffer | null): Promise<void>;
}

const prefixOf = (tenant: string) => `${ownerAddress(tenant, 'alice').tenantHash}/`;

export function intoJetStream(stack: () => Stack): Backdoor {
  const withBucket = (use) =>
    withNats(stack(), async (nats) => use(await nats.jetstream().views.os('sessionlog_blobs'), nats));
  return {
    keys: (tenant) =>
      withBucket(async (bucket, nats) => {
        const subjects_filter = `$O.sessionlog_blobs.C.${prefixOf(tenant).replace('/', '.>')}`;
        const { state } = await (
          await nats.jetstreamManager()
        ).streams.info('OBJ_sessionlog_blobs', { subjects_filter });
        return Object.keys(state.subjects ?? {})
          .map((subject) => subject.split('.').slice(3).join('/'))
          .sort();
      }) as Promise<string[]>,
    read: (key) => withBucket(async (bucket) => Buffer.from(await bucket.getBlob(key))) as Promise<Buffer>,
    replace: (key, bytes) =>
      withBucket(async (_, nats) => {
        const subject = `$O.sessionlog_blobs.C.${key.replaceAll('/', '.')}`;
        await (await nats.jetstreamManager()).streams.purge('OBJ_sessionlog_blobs', { filter: subject });
        if (bytes) await nats.jetstream().publish(subject, bytes);
      }) as Promise<void>,
  };
}

export function intoS3(env: Record<string, string>): Backdoor {
  const client = new S3Client({
    ...{ endpoint: env.SESSIONLOG_S3_ENDPOINT, region: 'us-east-1', forcePathStyle: true },
    credentials: { accessKeyId: env.SESSIONLOG_S3_ACCESS_KEY_ID, secretAccessKey: env.SESSIONLOG_S3_SECRET_ACCESS_KEY },
  });
  const [Bucket, root] = [env.SESSIONLOG_S3_BUCKET, `${env.SESSIONLOG_S3_PREFIX}/`];
  const at = (key: string) => ({ Bucket, Key: root + key });
  return {
    async keys(tenant) {
      const { Contents = [] } = await client.send(
        new ListObjectsV2Command({ Bucket, Prefix: root + prefixOf(tenant) }),
      );
      return Contents.map(({ Key }) => Key.slice(root.length)).sort();
    },
    read: async (key) =>
      Buffer.from(await (await client.send(new GetObjectCommand(at(key)))).Body.transformToByteArray()),
    async replace(key, Body) {
      await (Body
        ? client.send(new PutObjectCommand({ ...at(key), Body }))
        : client.send(new DeleteObjectCommand(at(key))));
    },
  };
}
