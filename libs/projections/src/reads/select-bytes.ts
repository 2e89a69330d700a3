import { type ClientBase, Query } from 'pg';

/** The signature, flags and extension length that open binary COPY data. */
const FILE_HEADER_BYTES = 19;
/** A row's number of fields, and the length of its first. */
const ROW_HEADER_BYTES = 6;

/**
 * The values of a query with one `bytea` column that is never null. The driver takes rows only as text, in which
 * bytes are hex: twice the size, and a fifth of a page's cost to decode. COPY has them as they are, but takes no parameters.
 *
 * Not `pg-copy-streams`, which never tells the driver that a query has ended: `query_timeout` would then fire for each.
 */
export function selectBytes(client: ClientBase, select: string): Promise<Buffer[]> {
  return new Promise((resolve, reject) => {
    const values: Buffer[] = [];
    let skip = FILE_HEADER_BYTES;
    const copy = new Query(`COPY (${select}) TO STDOUT (FORMAT binary)`, (error) =>
      error ? reject(error) : resolve(values),
    );
    // Postgres sends each row as one message, and a trailer last. The driver reuses the memory.
    const handleCopyData = ({ chunk }: { chunk: Buffer }) => {
      if (chunk.length >= skip + ROW_HEADER_BYTES) values.push(Buffer.from(chunk.subarray(skip + ROW_HEADER_BYTES)));
      skip = 0;
    };
    client.query(Object.assign(copy, { handleCopyData }));
  });
}
