import type { Pool, PoolClient } from 'pg';
import type { DataSource } from 'typeorm';
import { endSpan, startClientSpan } from './spans';

const VERBS = ['BEGIN', 'COMMIT', 'ROLLBACK', 'SELECT', 'INSERT', 'UPDATE', 'DELETE', 'EXECUTE'];
const MOST_WORDS = 8;

/** One that has a `callback` gives no promise. */
interface Statement {
  readonly text?: string;
  callback?: (error: { code?: string } | undefined, answer: unknown) => void;
}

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
  const query = (statement: string | Statement, ...rest: unknown[]) => {
    const result = send(statement, ...rest);
    const { text = '', callback } = typeof statement === 'string' ? { text: statement } : statement;
    if (!(result instanceof Promise) && !callback) return result;
    const span = startClientSpan(() => {
      const name = summaryOf(text, known);
      return { name, attributes: { 'db.system.name': 'postgresql', 'db.query.summary': name } };
    });
    if (!span) return result;
    const end = (error?: { code?: string }) => endSpan(span, error ? (error.code ?? 'UNAVAILABLE') : undefined);
    if (result instanceof Promise) result.then(() => end(), end);
    else (statement as Statement).callback = (error, answer) => (end(error), callback?.(error, answer));
    return result;
  };
  client.query = query as PoolClient['query'];
}

/** Its verbs and tables, such as `SELECT commits`. */
function summaryOf(text: string, known: ReadonlySet<string>): string {
  const words = new Set(text.match(/'[^']*'|\w+/g)?.filter((word) => known.has(word)));
  return [...words].slice(0, MOST_WORDS).join(' ') || 'postgresql';
}
