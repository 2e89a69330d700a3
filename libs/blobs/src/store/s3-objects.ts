import {
  DeleteObjectCommand,
  GetObjectCommand,
  ListObjectsV2Command,
  NoSuchKey,
  PutObjectCommand,
  S3Client,
} from '@aws-sdk/client-s3';
import { asBuffer } from '#broker';
import { Outage } from '#domain';
import type { S3Settings } from './blob-settings';
import type { Objects } from './objects';

/** For all tries together. It is shorter than a caller waits, so that the caller hears what has failed. */
const TIMEOUT_MS = 10_000;

type Request<T> = (options: { abortSignal: AbortSignal }) => Promise<T>;

const unusable = (why: string, cause?: unknown) => new Outage(`S3 cannot be used: ${why}.`, cause);

export class S3Objects implements Objects {
  readonly name: string;
  private readonly client: S3Client;
  /** After a timeout, requests fail at once until a probe is answered. Each would hold up the queue of deletions. */
  private silent = false;
  private probing = false;

  constructor(private readonly settings: S3Settings) {
    const { bucket, prefix, endpoint, region, credentials } = settings;
    this.name = `s3://${bucket}/${prefix}`;
    // Later versions of the client need Node 22, which is why its version is fixed. It would say so at every start.
    process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';
    this.client = new S3Client({
      region,
      ...(credentials && { credentials: { ...credentials } }),
      ...(endpoint !== null && { endpoint, forcePathStyle: true }),
      // Each part has a digest of ours, and many other servers know none of AWS's newer checksums.
      requestChecksumCalculation: 'WHEN_REQUIRED',
      responseChecksumValidation: 'WHEN_REQUIRED',
    });
  }

  async put(key: string, bytes: Buffer): Promise<void> {
    await this.attempt((options) => this.client.send(new PutObjectCommand({ ...this.at(key), Body: bytes }), options));
  }

  get(key: string): Promise<Buffer | null> {
    return this.attempt(async (options) => {
      try {
        const { Body } = await this.client.send(new GetObjectCommand(this.at(key)), options);
        return Body ? asBuffer(await Body.transformToByteArray()) : null;
      } catch (error) {
        // Some servers create a bucket with its first object.
        if (error instanceof NoSuchKey || (error as Error).name === 'NoSuchBucket') return null;
        throw error;
      }
    });
  }

  async *list(prefix: string): AsyncGenerator<string[]> {
    const { Bucket, Key: Prefix } = this.at(prefix);
    let ContinuationToken: string | undefined;
    do {
      const command = new ListObjectsV2Command({ Bucket, Prefix, ContinuationToken });
      const page = await this.attempt((options) => this.client.send(command, options));
      yield (page.Contents ?? []).flatMap(({ Key }) => Key?.slice(this.settings.prefix.length) ?? []);
      ContinuationToken = page.NextContinuationToken;
    } while (ContinuationToken);
  }

  async delete(key: string): Promise<void> {
    await this.attempt((options) => this.client.send(new DeleteObjectCommand(this.at(key)), options));
  }

  close(): void {
    this.client.destroy();
  }

  private at(key: string) {
    return { Bucket: this.settings.bucket, Key: this.settings.prefix + key };
  }

  private attempt<T>(request: Request<T>): Promise<T> {
    if (!this.silent) return this.timed(request);
    if (!this.probing) void this.probe();
    return Promise.reject(unusable('it has not answered since a timeout'));
  }

  private async probe(): Promise<void> {
    const { Bucket, Key: Prefix } = this.at('');
    const command = new ListObjectsV2Command({ Bucket, Prefix, MaxKeys: 1 });
    this.probing = true;
    await this.timed((options) => this.client.send(command, options)).catch(() => undefined);
    this.probing = false;
  }

  private async timed<T>(request: Request<T>): Promise<T> {
    const timeout = new AbortController();
    const timer = setTimeout(() => timeout.abort(), TIMEOUT_MS);
    try {
      return await request({ abortSignal: timeout.signal });
    } catch (cause) {
      const { code, name } = cause as NodeJS.ErrnoException;
      throw unusable(timeout.signal.aborted ? 'no answer in time' : (code ?? name), cause);
    } finally {
      this.silent = timeout.signal.aborted;
      clearTimeout(timer);
    }
  }
}
