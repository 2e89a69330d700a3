import { cutoffMs, Refused } from '#domain';
import { assemble, commaSeparated } from '#wire';
import type { Copy } from './copy';
import { goneThrough, type Model } from './model';
import type { Subject, World } from './world';
import type { Step } from './writes';

export async function page(copy: Copy, { key }: Pick<Subject, 'key'>, request: object, readGrant = null) {
  const call = { grant: { session: key, caller: { readGrant } }, request };
  try {
    return await copy.pages.read(call as never, { purpose: 'resume' }, ({ head, events, tail }) => ({
      ...head,
      ...tail,
      events: JSON.parse(`[${assemble([commaSeparated(events)])}]`).map(({ seq, generation, at, data }) => ({
        seq,
        generation,
        at,
        data,
      })),
    }));
  } catch (error) {
    if (error instanceof Refused) return error.refusal as never;
    throw error;
  }
}

export const rendered = (events: Model['events']) =>
  events.map(({ seq, generation, atMs, data }) => ({
    seq,
    generation,
    at: new Date(atMs).toISOString(),
    data: JSON.parse(data),
  }));

export function expected(world: World, subject: Subject) {
  const { retention } = world.policy;
  const state = world.view(subject);
  return { state, gone: goneThrough(state, cutoffMs(retention, world.nowMs), retention.unit) };
}

/** Pages through a session in either order, and must get the model's events and an honest account of the rest. */
export const read: Step = async (world, copy, subject) => {
  const { random } = world;
  const query = {
    generation: random.pick(['all', 'current']),
    order: random.pick(['asc', 'desc']),
    limit: random.int(1, 20),
  };
  const pages = [await page(copy, subject, query)];
  while (pages.at(-1).has_more) pages.push(await page(copy, subject, { ...query, after: pages.at(-1).next_cursor }));
  if (!subject.model) return expect([pages[0].availability, pages[0].events.length]).toEqual(['unknown', 0]);

  const { state, gone } = expected(world, subject);
  const asked = state.events.filter(({ generation }) => query.generation === 'all' || generation === state.generation);
  const [lost, kept] = [asked.filter(({ seq }) => seq <= gone), asked.filter(({ seq }) => seq > gone)];
  const account = {
    title: state.title,
    generation: state.generation,
    availability: lost.length === 0 ? 'retained' : kept.length === 0 ? 'aged_out' : 'partial',
    reason: lost.length === 0 ? null : lost[0].seq <= state.erasedThrough ? 'erased' : 'outside_retention_window',
    missing: lost.length === 0 ? null : { from_seq: lost[0].seq, to_seq: lost.at(-1).seq },
  };
  for (const { title, generation, availability, reason, missing } of pages) {
    expect({ title, generation, availability, reason, missing }).toEqual(account);
  }
  expect(pages.flatMap(({ events }) => events)).toEqual(rendered(query.order === 'asc' ? kept : kept.reverse()));
  world.count(account.availability);
};

/** A reader that comes back now and then with its cursor. It gets the next events, or hears exactly what it lost. */
export const resume: Step = async (world, copy, subject) => {
  const { cursor, incarnation } = subject;
  if (!cursor && !subject.model) return;
  const limit = world.random.int(1, 30);
  const answer = await page(copy, subject, { limit, ...(cursor ? { after: cursor.after } : { from_seq: 1 }) });
  const { state, gone } = expected(world, subject);
  const seq = cursor?.seq ?? 0;

  if (cursor && cursor.incarnation !== incarnation) {
    expect([answer['code'], answer.missing]).toEqual(['DATA_LOSS', null]);
    subject.cursor = undefined;
  } else if (seq < gone) {
    expect([answer['code'], answer.missing]).toEqual(['DATA_LOSS', { from_seq: seq + 1, to_seq: gone }]);
    subject.cursor = { incarnation, seq: gone, after: answer['resume_cursor'] };
    world.count('DATA_LOSS');
  } else {
    expect(answer.events).toEqual(rendered(state.events.slice(seq, seq + limit)));
    subject.cursor = { incarnation, seq: seq + answer.events.length, after: answer.next_cursor };
  }
};
