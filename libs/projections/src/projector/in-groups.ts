import type { Commit } from '#log';

const GROUP_COMMITS = 500;
const GROUP_BYTES = 4 * 1024 * 1024;

/** As many items at a time as fit in memory, and no more than `most`. No group is empty. */
export async function* groupsOf<Item>(
  items: AsyncIterable<Item> | Iterable<Item>,
  most: number,
  bytesOf: (item: Item) => number,
): AsyncGenerator<Item[]> {
  let [group, bytes]: [Item[], number] = [[], 0];
  for await (const item of items) {
    bytes += bytesOf(item);
    if (group.push(item) < most && bytes < GROUP_BYTES) continue;
    yield group;
    [group, bytes] = [[], 0];
  }
  if (group.length > 0) yield group;
}

/** As many commits at a time as are worth one query. */
export const inGroups = (commits: AsyncIterable<Commit>) =>
  groupsOf(commits, GROUP_COMMITS, ({ bytes }) => bytes.length);
