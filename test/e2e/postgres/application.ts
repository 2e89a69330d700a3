import { sql } from '../../support/api';

/** Another application's objects, with names that sessionlog uses too. */
export const APPLICATION = `
  CREATE TABLE migrations (id serial PRIMARY KEY, timestamp bigint NOT NULL, name varchar NOT NULL);
  INSERT INTO migrations (timestamp, name) SELECT n, 'Step' || n FROM generate_series(1, 30) n;
  CREATE TABLE sessions AS SELECT 'theirs' AS id;
  CREATE TABLE commits AS TABLE sessions;
  CREATE TABLE checkpoints AS TABLE sessions;
  CREATE TABLE blobs AS TABLE sessions;
  CREATE TABLE pairing AS TABLE sessions;
  CREATE VIEW sql_sessions AS TABLE sessions;
  CREATE INDEX sessions_of_owner ON sessions (id);
  CREATE FUNCTION indexed_through(integer) RETURNS text RETURN 'theirs'`;

/** All that the schema `public` has. `xmin` shows any change to a definition, and `relfilenode` a truncation. */
export function publicObjects(database: { databaseUrl: string }) {
  return sql(
    database,
    `SELECT relname::text AS name, xmin::text, relfilenode,
       CASE relkind WHEN 'r' THEN query_to_xml('TABLE public.' || relname, false, false, '')::text END AS content
     FROM pg_class WHERE relnamespace = 'public'::regnamespace
     UNION ALL SELECT proname, xmin::text, 0, prosrc FROM pg_proc WHERE pronamespace = 'public'::regnamespace
     ORDER BY 1`,
  );
}
