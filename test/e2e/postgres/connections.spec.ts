import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Misconfigured } from '#domain';
import { Database } from '#projections';
import { eventually, runCli, sharedStack, startStack, tempDir } from '../../support';
import { ok, sql, Tenant } from '../../support/api';
import {
  hasPgBouncer,
  type ManagedPostgres,
  newCertificate,
  NEWER_POSTGRES,
  startManagedPostgres,
  startPgBouncer,
} from '../../support/managed-postgres';
import { APPLICATION, publicObjects } from './application';

const folder = tempDir();
let server: ManagedPostgres;
let direct: { databaseUrl: string };
let files: Record<string, string>;

beforeAll(async () => {
  server = await startManagedPostgres(NEWER_POSTGRES);
  direct = await server.addOwner('first');
  files = {
    CA: server.ca,
    OTHER: newCertificate(folder, 'other'),
    CERT: newCertificate(folder, 'certified', server.ca),
    KEY: join(folder, 'certified.key'),
    WINDOWS: join(folder, 'saved on Windows.crt'),
  };
  writeFileSync(files.WINDOWS, `\uFEFF${readFileSync(server.ca, 'utf8').replaceAll('\n', '\r\n')}`);
});
afterAll(() => server.stop());

/** "encrypted", "plain", or why the start is refused. */
async function outcomeOf(url: string): Promise<string> {
  const database = await Database.open(url, console).catch((error) => error);
  if (database instanceof Misconfigured) return database.message;
  if (!(database instanceof Database)) throw database;
  const select = 'SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()';
  const [{ ssl }] = await database.dataSource.query(select).finally(() => database.close());
  return ssl ? 'encrypted' : 'plain';
}

describe('TLS', () => {
  const [UNTRUSTED, MISNAMED] = ['sslrootcert must name a PEM file', 'Use a name that the certificate has'];
  const withFiles = (query: string) => query.replace(/[A-Z]{2,}/g, (name) => encodeURIComponent(files[name]));

  it.each([
    ['', 'plain'],
    ['sslmode=disable&sslrootcert=CA', 'plain'],
    ['sslmode=no-verify', 'encrypted'],
    ...['allow', 'prefer', 'require', 'verify-ca', 'verify-full'].flatMap((mode) => [
      [`sslmode=${mode}`, UNTRUSTED],
      [`sslmode=${mode}&sslrootcert=CA`, 'encrypted'],
      [`sslmode=${mode}&sslrootcert=CA&host=localhost`, MISNAMED],
    ]),
    ['ssl=true', UNTRUSTED],
    ['sslrootcert=CA', 'encrypted'],
    ['sslrootcert=WINDOWS', 'encrypted'],
    ['sslrootcert=OTHER', UNTRUSTED],
    ['sslrootcert=KEY', UNTRUSTED],
    ['sslrootcert=system', UNTRUSTED],
    ['sslrootcert=/no/such/file', 'The file that sslrootcert names in SESSIONLOG_DATABASE_URL cannot be read (ENOENT)'],
    ['sslrootcert=/', 'The file that sslrootcert names in SESSIONLOG_DATABASE_URL cannot be read (EISDIR)'],
    ['sslrootcert=CA&sslcert=OTHER&sslkey=KEY', 'a certificate and its key'],
    ['uselibpqcompat=true&sslmode=require', 'encrypted'],
    ['uselibpqcompat=true&sslmode=verify-ca', 'needs sslrootcert'],
    ['uselibpqcompat=true&sslmode=verify-ca&sslrootcert=CA&host=localhost', 'encrypted'],
    ['uselibpqcompat=true&sslmode=verify-ca&sslrootcert=OTHER', UNTRUSTED],
  ])('?%s: %s', async (query, outcome) => {
    expect(await outcomeOf(`${direct.databaseUrl}?${withFiles(query)}`)).toContain(outcome);
  });

  it("logs in with a client's certificate", async () => {
    const { databaseUrl } = await server.addOwner('certified');
    await expect(outcomeOf(`${databaseUrl}?${withFiles('sslrootcert=CA')}`)).rejects.toThrow('client certificate');
    expect(await outcomeOf(`${databaseUrl}?${withFiles('sslrootcert=CA&sslcert=CERT&sslkey=KEY')}`)).toBe('encrypted');
  });

  it("goes by PGSSLMODE, but not for up's own Postgres", async () => {
    process.env.PGSSLMODE = 'require';
    try {
      expect(await outcomeOf(direct.databaseUrl)).toContain(UNTRUSTED);
      expect(await outcomeOf(sharedStack().databaseUrl)).toBe('plain');
    } finally {
      delete process.env.PGSSLMODE;
    }
  });

  it('never falls back to plain text', async () => {
    const url = Object.assign(new URL(sharedStack().databaseUrl), { search: 'sslmode=prefer' });
    expect(await outcomeOf(url.href)).toContain('Every sslmode but "disable" demands TLS');
  });
});

(hasPgBouncer ? describe : describe.skip)('behind PgBouncer', () => {
  it.each([
    { pool_mode: 'transaction' },
    { pool_mode: 'transaction', default_pool_size: 1 },
    { pool_mode: 'transaction', server_round_robin: 1 },
    { pool_mode: 'statement' },
  ])('is refused with %j', async (settings) => {
    const pooler = await startPgBouncer(direct, settings);
    try {
      // As in a pool that others use, there is more than one connection to be lent.
      await Promise.all([1, 2].map(() => sql(pooler, 'SELECT pg_sleep(0.1)')));
      expect(await outcomeOf(pooler.databaseUrl)).toContain('a pooler in transaction mode');
    } finally {
      await pooler.stop();
    }
  });

  it("serves, rebuilds, backs up and restores in session mode, and leaves an application's objects alone", async () => {
    const app = await server.addOwner('app');
    await sql(app, APPLICATION);
    const before = await publicObjects(app);
    const pooler = await startPgBouncer(app, { pool_mode: 'session', default_pool_size: 40 });
    const env = { SESSIONLOG_DATABASE_URL: pooler.databaseUrl };
    const [backup, restored] = [join(tempDir(), 'backup'), tempDir()];
    const succeeds = async (args: string[], options) => {
      const { code, stdout, stderr } = await runCli(args, options);
      expect({ code, stderr }).toMatchObject({ code: 0 });
      return stdout.trim();
    };

    const stack = await startStack({ dataDir: tempDir(), env });
    try {
      const alice = await new Tenant(stack, 'acme').user();
      await ok(alice.append('main', ['Hi'], { durability: 'projected' }));
      await succeeds(['rebuild'], { dataDir: stack.dataDir });
      expect(await eventually(() => alice.data('main'))).toEqual(['Hi']);
      await succeeds(['backup', backup], { dataDir: stack.dataDir });
    } finally {
      await stack.stop();
      await pooler.stop();
    }

    await sql(app, 'DROP SCHEMA sessionlog CASCADE');
    const tls = `sslmode=require&sslrootcert=${encodeURIComponent(server.ca)}`;
    const options = { dataDir: restored, env: { SESSIONLOG_DATABASE_URL: `${app.databaseUrl}?${tls}` } };
    await succeeds(['restore', backup], options);
    const databaseUrl = await succeeds(['sql-users', 'add', 'analyst', '--tenant', 'acme'], options);
    expect(databaseUrl).toContain('sslmode=verify-full');
    expect(await sql({ databaseUrl }, 'SELECT ref, text FROM messages')).toEqual([{ ref: 'main', text: 'Hi' }]);
    expect(await publicObjects(app)).toEqual(before);
  }, 180_000);
});
