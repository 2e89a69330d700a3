import type { MigrationInterface, QueryRunner } from 'typeorm';

// A page's commits are read with COPY, which cannot be prepared, and planning took a fifth of Postgres's time for the
// page. A function keeps its plan. It runs with its caller's rights, so row-level security applies.
// `to_seq` may lie inside a commit, so the scan goes on to the end of the commit that holds it.
const commitsFunction = (order: 'asc' | 'desc') => `
  CREATE OR REPLACE FUNCTION commits_${order}(
    hash text, from_seq bigint, to_seq bigint, type_tags integer[], id_tags integer[],
    most_events integer, most_bytes integer
  ) RETURNS SETOF bytea STABLE SECURITY INVOKER LANGUAGE plpgsql AS $$ BEGIN
    RETURN QUERY SELECT bytes FROM (
      SELECT bytes, sum(events) OVER running - events AS events_before,
        sum(octet_length(bytes)) OVER running - octet_length(bytes) AS bytes_before
      FROM (
        SELECT last_seq, events, bytes FROM commits
        WHERE session_hash = hash AND events > 0 AND last_seq >= from_seq
          AND last_seq <= (
            SELECT last_seq FROM commits WHERE session_hash = hash AND last_seq >= to_seq ORDER BY last_seq LIMIT 1)
          AND (type_tags IS NULL OR tags && type_tags) AND (id_tags IS NULL OR tags && id_tags)
        ORDER BY last_seq ${order} LIMIT most_events
      ) candidates
      WINDOW running AS (ORDER BY last_seq ${order} ROWS UNBOUNDED PRECEDING)
    ) counted
    WHERE events_before < most_events AND bytes_before < most_bytes;
  END $$;
  GRANT EXECUTE ON FUNCTION commits_${order} TO sessionlog_reader`;

export class CreateCommitFunctions1798100000000 implements MigrationInterface {
  readonly name = 'CreateCommitFunctions1798100000000';

  async up(runner: QueryRunner): Promise<void> {
    await runner.query(commitsFunction('asc'));
    await runner.query(commitsFunction('desc'));
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query('DROP FUNCTION commits_asc, commits_desc');
  }
}
