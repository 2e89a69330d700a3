import { cacheByClient, unlessStale } from '../shared/cache';
import type { AdapterOptions } from '../shared/options';
import { EVENT } from './records';
import type { StoredCheckpoint, ThreadReader, Writes } from './thread-reader';

/** An ancestor, and the writes that led from it to the next checkpoint. */
export interface Step extends Writes {
  readonly stored: StoredCheckpoint;
  readonly chars: number;
}

/** The steps that were last asked for, which were true at `cursor`. */
interface Lineage {
  readonly generation: number | undefined;
  readonly redactions: number;
  readonly cursor: string;
  readonly steps: readonly Step[];
}

const cacheOf = cacheByClient<Lineage>(({ steps }) => steps.reduce((sum, { chars }) => sum + chars, 0));

/**
 * A checkpoint's ancestors, nearest first, up to the one that `isLast`. A delta channel needs hundreds of them in each
 * turn, nearly all the same as in the turn before, so only the new ones are downloaded.
 */
export async function readLineage(
  { client, principal }: AdapterOptions,
  reader: ThreadReader,
  target: StoredCheckpoint,
  isLast: (ancestor: StoredCheckpoint) => boolean,
): Promise<Step[]> {
  const key = JSON.stringify([principal, reader.reading.ref, target.ns]);
  const cached = cacheOf(client).get(key);
  const current = cached && (await catchUp(reader, cached));
  if (!current) cacheOf(client).delete(key);
  const known = new Map(current?.steps.map((step) => [step.stored.id, step]));

  const ancestors: StoredCheckpoint[] = [];
  for await (const ancestor of reader.ancestors(target, (id) => known.get(id)?.stored)) {
    ancestors.push(ancestor);
    if (isLast(ancestor)) break;
  }
  const unknown = ancestors.filter(({ id }) => !known.has(id));
  const writes = await reader.writes(
    target.ns,
    unknown.map(({ id }) => id),
  );
  for (const [index, stored] of unknown.entries()) {
    const step = { stored, writes: [], ...writes[index] };
    known.set(stored.id, { ...step, chars: JSON.stringify(step).length });
  }

  const steps = ancestors.flatMap(({ id }) => known.get(id) ?? []);
  const { generation, redactions } = reader.reading;
  cacheOf(client).set(key, { generation, redactions, cursor: current?.cursor ?? target.cursor, steps });
  return steps;
}

/**
 * Drops the steps that have been written to since, as a fork does. Gives up if the thread has moved far, or
 * has had a redaction.
 */
async function catchUp({ reading }: ThreadReader, lineage: Lineage): Promise<Lineage | undefined> {
  if (lineage.generation !== reading.generation) return undefined;
  const query = { after: lineage.cursor, type: [EVENT.checkpoint, EVENT.writes], largeData: false };
  const page = await reading.page(query).catch(unlessStale);
  if (!page?.next_cursor || page.has_more || page.redactions !== lineage.redactions) return undefined;
  const touched = new Set(page.events.map(({ id }) => id));
  const steps = lineage.steps.filter(({ stored }) => !touched.has(stored.eventId));
  return { ...lineage, cursor: page.next_cursor, steps };
}
