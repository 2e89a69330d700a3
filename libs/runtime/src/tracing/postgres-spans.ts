import type { Pool, PoolClient } from 'pg';
import type { DataSource } from 'typeorm';
import { endSpan, startClientSpan } from './spans';

const VERBS = ['BEGIN', 'COMMIT', 'ROLLBACK', 'SELECT', 'INSERT', 'UPDATE', 'DELETE', 'EXECUTE'];
const MOST_WORDS = 8;

/** A span for each query of the pool. OpenTelemetry's instrumentation of `pg` would record its text, literals and all. */
export function traceQueries({ driver, entityMetadatas }: DataSource): void {
  const known = new Set([...VERBS, ...entityMetadatas.map(({ tableName }) => tableName)]);
  const traced = new WeakSet<PoolClient>();
  (driver as unknown as { master: Pool }).master.on('acquire', (client) => {
    if (!traced.has(client)) traceClient(client, known);
    traced.add(client);
  });
}

function traceClient(client: PoolClient, known: ReadonlySet<string>): void {
  const send = client.query.bind(client) as (...args: unknown[]) => unknown;
  const query = (statement: string | { text?: string }, ...rest: unknown[]) => {
    const result = send(statement, ...rest);
    if (!(result instanceof Promise)) return result;
    const span = startClientSpan(() => {
      const name = summaryOf(typeof statement === 'string' ? statement : (statement.text ?? ''), known);
      return { name, attributes: { 'db.system.name': 'postgresql', 'db.query.summary': name } };
    });
    if (span) {
      void result.then(
        () => endSpan(span),
        ({ code }: { code?: string }) => endSpan(span, code ?? 'UNAVAILABLE'),
      );
    }
    return result;
  };
  client.query = query as PoolClient['query'];
}

/** Its verbs and tables, such as `SELECT commits`. */
function summaryOf(text: string, known: ReadonlySet<string>): string {
  const words = new Set(text.match(/'[^']*'|\w+/g)?.filter((word) => known.has(word)));
  return [...words].slice(0, MOST_WORDS).join(' ') || 'postgresql';
}
