import { type Client, type ClientBase, escapeLiteral } from 'pg';
import type { DataSource, EntityManager, QueryRunner } from 'typeorm';
import { Outage, Refused } from '#domain';
import { untraced } from '#shares';
import { endTransaction, QUERY_TIMEOUT_MS } from './connection';
import { rethrowAsOutage } from './failures';
import { type Answers, asBytes, queryWithBytes } from './reads/query-with-bytes';

/** A read-only view of one moment, in which row-level security shows only the rows of one owner or one tenant. */
export interface Scope {
  readonly client: ClientBase;
  readonly manager: EntityManager;
}

/**
 * A query that each connection plans once. `args` are literals, since it shares a message with other statements. Planned
 * each time, a page of 100 events takes 9% more CPU, Postgres's included.
 */
export interface Prepared {
  readonly name: string;
  readonly text: string;
  readonly args: readonly (string | number)[];
}

/** What shares the round trip that opens a scope. */
export interface FirstQueries {
  readonly prepared: readonly Prepared[];
  /** As for `asBytes`. */
  readonly selectBytes?: string;
}

export interface Reach {
  readonly of: 'owner' | 'tenant';
  readonly hash: string;
}

interface Spare {
  readonly runner: QueryRunner;
  readonly client: Client;
  readonly timer: NodeJS.Timeout;
}

const SPARE_FOR_MS = 5;

/** A plan that is kept must keep to the indexes, however small the tables were when it was made. */
const KEPT_PLANS = `
  SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off; SET LOCAL plan_cache_mode = force_generic_plan;`;

/**
 * Opens and ends scopes. One that has ended well leaves its connection spare for a moment, and the next rolls it back
 * in the message that opens its own. Under load, a scope then takes one round trip.
 */
export class Scopes {
  private readonly prepared = new WeakMap<Client, Set<string>>();
  private readonly spares: Spare[] = [];

  constructor(
    private readonly dataSource: DataSource,
    private readonly reader: string,
  ) {}

  async run<T>(reach: Reach, first: FirstQueries, work: (scope: Scope, first: Answers) => Promise<T>): Promise<T> {
    const spare = this.spares.pop();
    clearTimeout(spare?.timer);
    const runner = spare?.runner ?? this.dataSource.createQueryRunner();
    let client = spare?.client;
    try {
      client ??= (await runner.connect()) as Client;
      const statements = (spare ? 'ROLLBACK;' : '') + this.opening(client, reach, first);
      const result = await work({ client, manager: runner.manager }, await queryWithBytes(client, statements));
      this.keep(runner, client);
      return result;
    } catch (error) {
      // Nothing was written, so the answer need not wait for this.
      void end(runner, client, error instanceof Refused || error instanceof Outage);
      return rethrowAsOutage(error);
    }
  }

  private opening(client: Client, { of, hash }: Reach, { prepared, selectBytes }: FirstQueries): string {
    return `
      BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;
      SET LOCAL ROLE ${this.reader}; SET LOCAL jit = off; SET LOCAL statement_timeout = ${QUERY_TIMEOUT_MS};
      SET LOCAL sessionlog.${of} = ${escapeLiteral(hash)}; ${prepared.length > 0 ? KEPT_PLANS : ''}
      ${prepared.map((query) => this.execution(client, query)).join('')} ${selectBytes ? asBytes(selectBytes) : ''}`;
  }

  /** If the statements fail, the connection is closed, so it is never taken for prepared when it is not. */
  private execution(client: Client, { name, text, args }: Prepared): string {
    const names = this.prepared.get(client) ?? new Set();
    const preparation = names.has(name) ? '' : `PREPARE ${name} AS ${text};`;
    this.prepared.set(client, names.add(name));
    const values = args.length > 0 ? `(${args.map((arg) => escapeLiteral(String(arg))).join()})` : '';
    return `${preparation} EXECUTE ${name}${values};`;
  }

  private keep(runner: QueryRunner, client: Client): void {
    // The latest is taken first, so the one whose time is up is always the earliest.
    const giveBack = () => (this.spares.shift(), void untraced(() => end(runner, client, true)));
    this.spares.push({ runner, client, timer: setTimeout(giveBack, SPARE_FOR_MS) });
  }
}

async function end(runner: QueryRunner, client: Client | undefined, sound: boolean): Promise<void> {
  await endTransaction(client, sound);
  await runner.release();
}
