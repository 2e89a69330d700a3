import { appends, configures, erases, given, holds, policy, prunes, resets } from '../../../test/support/given';
import { availabilityOf, expiry, overallAvailability } from './availability';
import { DAY_MS as DAY } from './limits';

const byEvent = { message_ttl_days: 1, unit: 'event' } as const;
const byGeneration = { message_ttl_days: 1, unit: 'generation' } as const;
const never = { message_ttl_days: null, unit: 'event' } as const;
const span = (fromSeq: number, toSeq: number) => ({ fromSeq, toSeq, includesFirstGeneration: fromSeq === 1 });
const chat = given(policy({ mode: 'none' }), appends(100), appends(200));

describe('the window', () => {
  const expiries = (session, window, ...times: number[]) => times.map((ms) => expiry(session, window, DAY + ms));

  it('keeps an event that is exactly as old as it is long', () => {
    expect(expiries(chat.session, byEvent, 100, 101, 200, 201)).toEqual(['none', 'some', 'some', 'all']);
  });

  it('counts a generation from its last event, not from its reset', () => {
    expect(expiries(chat.session, byGeneration, 200, 201)).toEqual(['none', 'all']);
    const { session } = chat.and(resets(300), resets(350), appends(400));
    expect(expiries(session, byGeneration, 200, 201, 400, 401)).toEqual(['none', 'some', 'some', 'all']);
  });

  it('hides nothing when it is null, under a hold, or in a session without events', () => {
    expect(expiry(chat.session, never, 999 * DAY)).toBe('none');
    expect(expiry(chat.and(holds(300)).session, byEvent, 999 * DAY)).toBe('none');
    expect(overallAvailability(given(configures(0)).session, byEvent, 999 * DAY)).toBe('retained');
  });

  it('takes a session from retained over partial to aged_out, with no prune', () => {
    const states = [100, 101, 201].map((ms) => overallAvailability(chat.session, byEvent, DAY + ms));
    expect(states).toEqual(['retained', 'partial', 'aged_out']);
  });

  it('brings back nothing that was pruned when it is lengthened, and neither does a hold', () => {
    const pruned = chat.and(prunes(2 * DAY));
    expect(overallAvailability(pruned.session, never, 2 * DAY)).toBe('aged_out');
    expect(overallAvailability(pruned.and(appends(2 * DAY), holds(2 * DAY)).session, never, 2 * DAY)).toBe('partial');
  });
});

describe('the availability of a span', () => {
  const { attributes } = chat.session;
  const reason = 'outside_retention_window';

  it.each([
    [3, { availability: 'retained', reason: null, missing: null }],
    [4, { availability: 'partial', reason, missing: { from_seq: 4, to_seq: 4 } }],
    [5, { availability: 'partial', reason, missing: { from_seq: 4, to_seq: 5 } }],
    [6, { availability: 'aged_out', reason, missing: { from_seq: 4, to_seq: 6 } }],
    [9, { availability: 'aged_out', reason, missing: { from_seq: 4, to_seq: 6 } }],
  ])('of events 4 to 6, when all through %i are gone', (gone, expected) => {
    expect(availabilityOf(attributes, span(4, 6), gone)).toEqual(expected);
  });

  it('is retained for an empty generation, whatever went before', () => {
    expect(availabilityOf(attributes, span(3, 2), 2).availability).toBe('retained');
  });

  it('blames an erasure first, but only for generations that it touched', () => {
    const erased = chat.and(erases(300)).session.attributes;
    expect(availabilityOf(erased, span(1, 5), 4)).toMatchObject({
      reason: 'erased',
      missing: { from_seq: 1, to_seq: 4 },
    });
    expect(availabilityOf(erased, span(2, 5), 4).reason).toBe('erased');
    expect(availabilityOf(erased, span(3, 5), 4).reason).toBe(reason);
  });

  it('is partial from an unknown start, which is the weakest reason and concerns the first generation only', () => {
    const late = given(configures(0, { start_known: false })).session.attributes;
    expect(availabilityOf(late, span(1, 5), 0)).toEqual({
      availability: 'partial',
      reason: 'start_unknown',
      missing: null,
    });
    expect(availabilityOf(late, span(1, 5), 1).reason).toBe(reason);
    expect(availabilityOf(late, span(3, 5), 0).availability).toBe('retained');
  });
});
