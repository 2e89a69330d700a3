import type { Commit } from '#log';

const GROUP_COMMITS = 500;
const GROUP_BYTES = 4 * 1024 * 1024;

/** As many commits at a time as are worth one query, and fit in memory. No group is empty. */
export async function* inGroups(commits: AsyncIterable<Commit>): AsyncGenerator<Commit[]> {
  let [group, bytes]: [Commit[], number] = [[], 0];
  for await (const commit of commits) {
    bytes += commit.bytes.length;
    if (group.push(commit) < GROUP_COMMITS && bytes < GROUP_BYTES) continue;
    yield group;
    [group, bytes] = [[], 0];
  }
  if (group.length > 0) yield group;
}
