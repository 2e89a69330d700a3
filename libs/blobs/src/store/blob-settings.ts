export interface S3Settings {
  readonly bucket: string;
  /** Empty, or ends with a slash. */
  readonly prefix: string;
  /** Null for AWS itself. */
  readonly endpoint: string | null;
  readonly region: string;
  /** Null leaves it to AWS's client to find some, as in a role. */
  readonly credentials: { readonly accessKeyId: string; readonly secretAccessKey: string } | null;
}

export abstract class BlobSettings {
  /** Null keeps blobs in JetStream. */
  abstract readonly s3: S3Settings | null;
}
