import { resolve, sep } from 'node:path';
import type { Transcript } from '#transcripts';

export interface Turn {
  transcript: Transcript;
  /** Its parent, if that is in this import. */
  parent?: Transcript;
}

/** Oldest first, since lists go by when a session was written to, and each parent before its children. */
export function importOrder(transcripts: Transcript[]): Turn[] {
  const byRef = group(transcripts.map((one) => [one.ref, one]));
  const byChild = group(transcripts.flatMap((one) => (one.children ?? []).map((child) => [child, one] as const)));
  const oldestFirst = transcripts.toSorted((a, b) => (a.lastTimeMs ?? 0) - (b.lastTimeMs ?? 0));
  const children = group(
    oldestFirst.map((one) => {
      const candidates = one.parent === undefined ? byChild.get(one.ref) : byRef.get(one.parent);
      return [nearest(one, candidates ?? []), one];
    }),
  );

  const turns = new Map<Transcript, Turn>();
  const add = (transcript: Transcript, parent?: Transcript) => {
    if (turns.has(transcript)) return;
    turns.set(transcript, { transcript, parent });
    for (const child of children.get(transcript) ?? []) add(child, transcript);
  };
  // Files that name each other as parents have no root, and come last.
  for (const transcript of [...(children.get(undefined) ?? []), ...oldestFirst]) add(transcript);
  return [...turns.values()];
}

function group<Key>(pairs: (readonly [Key, Transcript])[]): Map<Key, Transcript[]> {
  const groups = new Map<Key, Transcript[]>();
  for (const [key, transcript] of pairs) {
    if (!groups.get(key)?.push(transcript)) groups.set(key, [transcript]);
  }
  return groups;
}

/** Of several with one id: the one in the closest folder, and then the longest. */
function nearest(child: Transcript, candidates: Transcript[]): Transcript | undefined {
  const own = resolve(child.path).split(sep);
  const shared = ({ path }: Transcript) =>
    resolve(path)
      .split(sep)
      .findIndex((name, index) => name !== own[index]);
  return candidates.filter((one) => one !== child).sort((a, b) => shared(b) - shared(a) || b.lines - a.lines)[0];
}
