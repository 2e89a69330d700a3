import type { MigrationInterface, QueryRunner } from 'typeorm';

const DROP = 'DROP FUNCTION commits_asc, commits_desc';

// Going backwards, the range moves to the session's end. It keeps its length, which bounds a filter's scan.
const PAST_THE_END = {
  asc: 'end_seq := to_seq',
  desc: `
    end_seq := (SELECT last_seq FROM commits WHERE session_hash = hash ORDER BY last_seq DESC LIMIT 1);
    from_seq := from_seq - (to_seq - end_seq)`,
};

// A page's commits are read with COPY, which cannot be prepared. A function keeps its plan. It runs with its caller's
// rights, so row-level security applies. `to_seq` may lie inside a commit, so the scan goes on to the end of that one.
// It may also lie past the session's end, since a page's commits are asked for before that end is known.
const commitsFunction = (order: 'asc' | 'desc') => `
  CREATE FUNCTION commits_${order}(
    hash text, from_seq bigint, to_seq bigint, type_tags integer[], id_tags integer[],
    most_events integer, most_bytes integer, most_commits integer DEFAULT NULL
  ) RETURNS SETOF bytea STABLE SECURITY INVOKER LANGUAGE plpgsql AS $$ DECLARE taken record; end_seq bigint; BEGIN
    end_seq := (SELECT last_seq FROM commits WHERE session_hash = hash AND last_seq >= to_seq ORDER BY last_seq LIMIT 1);
    IF end_seq IS NULL THEN ${PAST_THE_END[order]}; END IF;
    FOR taken IN
      SELECT events, bytes FROM commits
      WHERE session_hash = hash AND events > 0 AND last_seq BETWEEN from_seq AND end_seq
        AND (type_tags IS NULL OR tags && type_tags) AND (id_tags IS NULL OR tags && id_tags)
      ORDER BY last_seq ${order} LIMIT most_commits
    LOOP
      RETURN NEXT taken.bytes;
      most_events := most_events - taken.events;
      most_bytes := most_bytes - octet_length(taken.bytes);
      EXIT WHEN most_events <= 0 OR most_bytes <= 0;
    END LOOP;
  END $$;
  GRANT EXECUTE ON FUNCTION commits_${order} TO sessionlog_reader`;

export class OpenCommitRanges1798700000000 implements MigrationInterface {
  readonly name = 'OpenCommitRanges1798700000000';

  async up(runner: QueryRunner): Promise<void> {
    for (const statement of [DROP, commitsFunction('asc'), commitsFunction('desc')]) await runner.query(statement);
  }

  /** These functions answer the calls of those that they replaced. */
  down(): Promise<void> {
    return Promise.resolve();
  }
}
