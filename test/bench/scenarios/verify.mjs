import { match } from 'node:assert';
import { checkReadBack, newSessions } from '../load/events.mjs';
import { startSessionlog } from '../systems/sessionlog.mjs';
import { using, withClient } from './compared.mjs';
import { sayEach } from './workloads.mjs';

const SESSION_COMMITS = 20;

/** Each commit is one message, so the search index and the feed have rows to be checked and rebuilt. */
export async function measureVerify({ verifiedCommits, record }) {
  await using(await startSessionlog(), (system) =>
    withClient(system, async (client) => {
      const sessions = newSessions(verifiedCommits / SESSION_COMMITS);
      await sayEach(system, client, sessions, SESSION_COMMITS);
      await system.settleAll();
      const figuresOf = ({ seconds, profile }) => ({ seconds, per_second: verifiedCommits / seconds, profile });

      const verified = await system.run('verify');
      match(
        verified.stdout.replaceAll(',', ''),
        new RegExp(`Checked ${sessions.length} sessions?: the log and Postgres agree`),
      );
      record('verify', figuresOf(verified));
      // Without `--force`, a rebuild begins with a `verify`.
      record('rebuild_without_verify', figuresOf(await system.run('rebuild', '--force')));
      await checkReadBack(system, client, sessions.slice(0, 100));
    }),
  );
}
