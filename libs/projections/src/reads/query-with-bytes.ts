import { type ClientBase, Query, type QueryArrayResult } from 'pg';

/** The signature, flags and extension length that open binary COPY data. */
const FILE_HEADER_BYTES = 19;
/** A row's number of fields, and the length of its first. */
const ROW_HEADER_BYTES = 6;

export interface Answers {
  /** For each SELECT. A row is the list of its values. */
  readonly rows: readonly unknown[][][];
  /** The values of the one that `asBytes` made. */
  readonly bytes: Buffer[];
}

/**
 * For a query with one `bytea` column that is never null. The driver takes rows only as text, in which bytes are hex:
 * twice the size, and a fifth of a page's cost to decode. COPY has them as they are, but takes no parameters.
 */
export const asBytes = (select: string) => `COPY (${select}) TO STDOUT (FORMAT binary)`;

/**
 * Runs statements in one round trip.
 *
 * Not `pg-copy-streams`, which never tells the driver that a query has ended: `query_timeout` would then fire for each.
 */
export function queryWithBytes(client: ClientBase, statements: string): Promise<Answers> {
  return new Promise((resolve, reject) => {
    const bytes: Buffer[] = [];
    let skip = FILE_HEADER_BYTES;
    const config = { text: statements, rowMode: 'array' };
    const query = new Query(config, (error, results: QueryArrayResult | QueryArrayResult[]) => {
      if (error) return reject(error);
      const selects = [results].flat().filter(({ command }) => command === 'SELECT');
      resolve({ rows: selects.map(({ rows }) => rows), bytes });
    });
    // Postgres sends each row as one message, and a trailer last. The driver reuses the memory.
    const handleCopyData = ({ chunk }: { chunk: Buffer }) => {
      if (chunk.length >= skip + ROW_HEADER_BYTES) bytes.push(Buffer.from(chunk.subarray(skip + ROW_HEADER_BYTES)));
      skip = 0;
    };
    client.query(Object.assign(query, { handleCopyData }));
  });
}
