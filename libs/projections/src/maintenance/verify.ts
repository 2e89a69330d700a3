import type { SessionAddress } from '#domain';
import { addressOfSubject, shardSubjects } from '#log';
import { diagnose, type Diagnosis, type Finding } from './diagnosis';
import { type LoggedSession, readLogged } from './logged-session';
import { type Deployment, eachAtOnce, type OnProgress, shardsBehind } from './shards';
import { readStored } from './stored-session';

const SESSIONS_AT_ONCE = 8;
const ROWS_AT_ONCE = 10_000;
/** A session that is erased while it is compared looks damaged once. Real damage is there each time. */
const LOOKS = 3;

export interface Fault {
  readonly address: SessionAddress;
  readonly diagnosis: Diagnosis;
  readonly finding: Finding;
  readonly logged: LoggedSession;
}

/** Compares every session's commits in the log with its rows in Postgres. It changes nothing, and writes may go on. */
export async function verify(deployment: Deployment, onProgress: OnProgress) {
  const behind = await shardsBehind(deployment);
  const findings: Finding[] = [];
  let sessions = 0;
  for (const shard of deployment.log.streams.keys()) {
    const inspected = await inspectShard(deployment, shard, { frozen: behind.includes(shard) }, onProgress);
    sessions += inspected.sessions;
    for (const { finding } of inspected.faults) findings.push(finding);
  }
  return { sessions, findings, shardsBehind: behind };
}

/** A `frozen` shard takes no writes, and its checkpoint says nothing of what Postgres should have. */
export async function inspectShard(
  deployment: Deployment,
  shard: number,
  { frozen }: { frozen: boolean },
  onProgress: OnProgress,
) {
  const addresses = await addressesIn(deployment, shard);
  const faults: Fault[] = [];
  let done = 0;
  await eachAtOnce(addresses, SESSIONS_AT_ONCE, async (address) => {
    let fault = await inspectSession(deployment, shard, address, frozen);
    for (let look = 1; fault && !frozen && look < LOOKS; look++)
      fault = await inspectSession(deployment, shard, address, frozen);
    if (fault) faults.push(fault);
    onProgress(`Comparing the sessions of shard ${shard}`, ++done, addresses.length);
  });
  return { sessions: addresses.length, faults };
}

export async function inspectSession(
  { database, log }: Deployment,
  shard: number,
  address: SessionAddress,
  frozen: boolean,
) {
  // Postgres first: whatever it has, the log had before.
  const stored = await readStored(database, shard, address);
  const logged = await readLogged(log, address, frozen ? Infinity : stored.checkpoint);
  const diagnosis = diagnose(logged, stored, frozen ? Infinity : stored.checkpoint);
  if (!diagnosis) return null;

  const names = logged.profile ?? stored.profile ?? stored.row?.profile;
  const session = names ? { tenant: names.tenant, principal: names.principal, ref: names.ref } : null;
  const finding = { session, subject: log.locate(address).subject, kind: diagnosis.kind, problem: diagnosis.problem };
  return { address, diagnosis, finding, logged } satisfies Fault;
}

/** The sessions that either side knows. The log's word on an address wins, since a row may have been edited. */
async function addressesIn({ database, log }: Deployment, shard: number): Promise<SessionAddress[]> {
  const addresses = new Map<string, SessionAddress>();
  for (let after: string | undefined = ''; after !== undefined;) {
    const rows: SessionAddress[] = await database.dataSource.query(
      `SELECT session_hash AS "sessionHash", tenant_hash AS "tenantHash", owner_hash AS "ownerHash"
       FROM sessions WHERE shard = $1 AND session_hash > $2 ORDER BY session_hash LIMIT ${ROWS_AT_ONCE}`,
      [shard, after],
    );
    for (const row of rows) addresses.set(row.sessionHash, row);
    after = rows.at(-1)?.sessionHash;
  }
  for (const subject of await log.stream(shard).subjects(shardSubjects(shard))) {
    const address = addressOfSubject(subject);
    if (address) addresses.set(address.sessionHash, address);
  }
  return [...addresses.values()];
}
