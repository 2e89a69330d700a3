/** A store of objects of up to one part's size. Every failure is an `Outage`: none can be mistaken for "not there". */
export abstract class Objects {
  /** Which store it is, in words for an operator. */
  abstract readonly name: string;

  /** `tenant` is whose share of the link it takes. */
  abstract put(key: string, bytes: Buffer, tenant?: string): Promise<void>;
  abstract get(key: string): Promise<Buffer | null>;
  /** In pages. `prefix` is empty, or ends with a slash. */
  abstract list(prefix: string): AsyncIterable<string[]>;
  /** It may be gone already. */
  abstract delete(key: string): Promise<void>;
}
