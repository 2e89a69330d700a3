import type { MigrationInterface, QueryRunner } from 'typeorm';
import { generationEnd } from './add-feed';
import { indexedThrough } from './add-search';

const timeOf = (ms: string) => `timestamptz 'epoch' + (${ms}) * interval '1 millisecond'`;
const NOW_MS = '(extract(epoch FROM statement_timestamp()) * 1000)::bigint';

// Only a superuser can change `session_user`, whereas any login can change a setting or its current role.
const TENANT = '(SELECT tenant_hash FROM sql_logins WHERE role = session_user)';

const overridesOf = (key: string) =>
  `(SELECT record::json->'overrides' FROM bucket_entries WHERE bucket = 'sessionlog_policies' AND key = ${key})`;

// A window of null, which is "for ever", is an override too.
const POLICY = `
  SELECT coalesce(${NOW_MS} - ceil(86400000 * (coalesce(
      own->'retention'->'message_ttl_days', deployment->'retention'->'message_ttl_days') #>> '{}')::numeric), 0) AS cutoff,
    own->'retention'->>'unit' = 'generation' AS by_generation, own->>'search' IS DISTINCT FROM 'false' AS search
  FROM ${overridesOf(`'tenant.' || ${TENANT}`)} a(own) FULL JOIN ${overridesOf(`'deployment'`)} b(deployment) ON true
  RIGHT JOIN (SELECT) one ON true`;

/** Not half a fork, not erased, not damaged, and not of a Postgres that is known to have missed removals. */
const SHOWN = `
  s.tenant_hash = ${TENANT} AND s.active_at IS NOT NULL AND NOT s.vacant AND s.whole
  AND s.session_hash NOT IN (SELECT session_hash FROM divergences)
  AND s.shard NOT IN (SELECT shard FROM checkpoints WHERE missed_through > 0)`;

// A barrier keeps a login's functions from rows that the view leaves out, but lets its comparisons pass. EXPLAIN
// would then count other tenants' rows that match them. Nothing passes `OFFSET 0`.
const SESSIONS = `(SELECT * FROM sessions s WHERE ${SHOWN} OFFSET 0) s`;

const UP = `
  CREATE TABLE sql_logins (
    role name PRIMARY KEY, name text NOT NULL, tenant text NOT NULL, tenant_hash text COLLATE "C" NOT NULL,
    timeout_seconds integer NOT NULL
  );

  CREATE VIEW sql_sessions WITH (security_barrier) AS
  SELECT s.principal, s.ref, s.profile->>'title' AS title, (s.profile->'labels')::jsonb AS labels, s.parent, s.last_seq,
    ${timeOf(`(s.progress->>'lastEventAtMs')::bigint`)} AS last_event_at, s.hold
  FROM ${SESSIONS};

  CREATE VIEW sql_messages WITH (security_barrier) AS
  WITH policy AS MATERIALIZED (${POLICY})
  SELECT s.principal, s.ref, m.seq, ${timeOf('m.at')} AS at, m.role, m.id,
    CASE WHEN (SELECT search FROM policy) AND NOT EXISTS (
      SELECT FROM disposals d WHERE d.session_hash = m.session_hash AND d.kind = 'redacted' AND d.position > m.position
        AND d.position > ${indexedThrough('d.shard')}) THEN m.text END AS text
  FROM ${SESSIONS},
    LATERAL (SELECT * FROM message_texts m WHERE m.session_hash = s.session_hash AND m.seq > s.removed_through OFFSET 0) m
  WHERE NOT EXISTS (
      SELECT FROM disposals d WHERE d.session_hash = m.session_hash AND d.kind = 'forgotten' AND d.position > m.position)
    AND (s.hold OR m.at >= (SELECT cutoff FROM policy) OR ((SELECT by_generation FROM policy)
      AND ${generationEnd('m.session_hash', 'm.generation')} >= (SELECT cutoff FROM policy)));

  CREATE VIEW sql_runs WITH (security_barrier) AS
  SELECT s.principal, s.ref, r.epoch, r.holder, ${timeOf('r.started_at')} AS started_at, ${timeOf('r.ended_at')} AS ended_at,
    r.reason
  FROM ${SESSIONS}, LATERAL (
    SELECT epoch, holder, started_at, ended_at, reason FROM leases l WHERE l.session_hash = s.session_hash
    UNION ALL
    SELECT (lease->>'epoch')::bigint, lease->>'holder', (lease->>'acquiredAtMs')::bigint,
      CASE WHEN is_over THEN s.lease_due_at END,
      CASE WHEN is_over THEN CASE WHEN lease->>'stopByMs' IS NULL THEN 'expired' ELSE 'stopped' END END
    FROM (SELECT s.profile->'lease' AS lease, s.lease_due_at <= ${NOW_MS} AS is_over) held WHERE s.lease_due_at IS NOT NULL
    OFFSET 0
  ) r`;

export class AddSqlViews1798600200000 implements MigrationInterface {
  readonly name = 'AddSqlViews1798600200000';

  async up(runner: QueryRunner): Promise<void> {
    await runner.query(UP);
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query('DROP VIEW sql_sessions, sql_messages, sql_runs CASCADE; DROP TABLE sql_logins');
  }
}
