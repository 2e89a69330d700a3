import { eventually, sharedStack } from '../support';
import { check, checkPledge } from './harness/checker';
import { chunkOf } from './harness/record';
import { startWorkload } from './harness/workload';

jest.setTimeout(300_000);

const isAppend = (url, init) => init.method === 'POST' && url.endsWith('/events');
const isTail = (init) => init.headers.accept === 'text/event-stream';
/** A plain append to a session that keeps everything. */
const isKept = (url, init) => isAppend(url, init) && /"key":"writer1-/.test(init.body);

const acknowledge = async (applies: boolean, answer = {}) => (applies ? Response.json(answer) : undefined);

/** Each stands between the clients and a sound server, and gives an answer only when it has planted its fault. */
const saboteurs = {
  async acknowledgesWithoutStoring(url, init) {
    if (!isKept(url, init)) return;
    const { last_seq } = await (await fetch(url.replace(/\/events$/, ''), { headers: init.headers })).json();
    const count = JSON.parse(init.body).events.length;
    return Response.json({ first_seq: last_seq + 1, last_seq: last_seq + count });
  },

  async storesTwice(url, init) {
    if (!isKept(url, init)) return;
    await fetch(url, { ...init, signal: null, headers: { ...init.headers, 'idempotency-key': 'forgotten' } });
    return fetch(url, init);
  },

  async ignoresTheFence(url, init) {
    if (!isAppend(url, init) || !JSON.parse(init.body).lease) return;
    if ((await (await fetch(url, init)).json()).code !== 'SESSION_TAKEN_OVER') return;
    return fetch(url, { ...init, body: JSON.stringify({ ...JSON.parse(init.body), lease: undefined }) });
  },

  async mixesUpOwners(url, init, memory) {
    if (!isTail(init)) return;
    memory.headers ??= init.headers;
    if (memory.headers !== init.headers) return fetch(url, { ...init, headers: memory.headers });
  },

  placesNoHold: (url, init) => acknowledge(init.method === 'PUT' && url.includes('/hold'), { hold: true }),
  setsNoPolicy: (url, init) => acknowledge(init.method === 'PUT' && /max_sessions_per_principal/.test(init.body)),
  revokesNothing: (url) => acknowledge(url.endsWith('/tokens/revoke')),
  erasesNothing: (url, init) =>
    acknowledge(init.method === 'DELETE' && url.includes('forget=true'), { erasure: 'pending' }),

  renamesNothing: (_, init) => acknowledge(init.method === 'PATCH'),
  forksNothing: (url) => acknowledge(url.endsWith('/fork')),
  endsNoShare: (url, init) => acknowledge(init.method === 'DELETE' && url.includes('/shares/')),
  cascadesNot: (url, init) => (url.endsWith('?cascade=true') ? fetch(url.split('?')[0], init) : undefined),

  async mixesUpDrafts(url, init, memory) {
    if (!url.endsWith('/draft')) return;
    memory.again = true;
    return fetch(url, { ...init, body: init.body.replace('keeps/ada', 'keeps/bob') });
  },

  async hidesAnEvent(url, init) {
    if (!isTail(init)) return;
    const page = () => fetch(url.split('?')[0], { headers: { authorization: init.headers.authorization } });
    const hasEvents = async () => (await (await page()).json()).events.length > 0;
    await eventually(hasEvents);
    return fetch(url.replace('from_seq=1', 'from_seq=2'), init);
  },
};

it.each([
  ['acknowledgesWithoutStoring', 'lost', /was acknowledged as seq \d+, which is/],
  ['storesTwice', 'repeated', /is both seq \d+ and \d+/],
  ['ignoresTheFence', 'displaced', /the holder of lease \d+ wrote seq/],
  ['mixesUpOwners', 'leaked', /tail got an event of keeps\/ada\/main/],
  ['hidesAnEvent', 'lost', /tail went from seq 0 to 2 without a word/],
  ['placesNoHold', 'hold', /accepted, 0 event, not ON_HOLD/],
  ['setsNoPolicy', 'policy', /undefined, not \d+/],
  ['revokesNothing', 'revocation', /accepted, not UNAUTHENTICATED/],
  ['erasesNothing', 'erasure', /1 events, listed 1 times/],
  ['renamesNothing', 'title', /null, not chat-\d+/],
  ['forksNothing', 'fork', /0 events, not 1 events/],
  ['endsNoShare', 'share', /accepted, not PERMISSION_DENIED/],
  ['cascadesNot', 'cascade', /1 events, not 0 events/],
  ['mixesUpDrafts', 'leaked', /the draft of lease \d+ has keeps\/bob/],
])('catches a server that %s', async (name, rule, detail) => {
  const { url, token } = sharedStack();
  const memory = { planted: false, again: false };
  const workload = await startWorkload({ urls: [url], token }, 1, async (target, init) => {
    const answer = memory.planted ? undefined : await saboteurs[name](target, init, memory);
    memory.planted ||= answer !== undefined && !memory.again;
    return answer ?? fetch(target, init);
  });
  try {
    await eventually(async () => {
      await workload.lookAtPledges();
      expect([...workload.records.flatMap(check), ...workload.pledges.flatMap(checkPledge)]).toContainEqual({
        rule,
        detail: expect.stringMatching(detail),
      });
    });
  } finally {
    workload.abandon();
  }
});

describe('the order of chunks and lease frames', () => {
  const owner = 'keeps/ada/run';
  const held = (epoch: number) => ({ kind: 'lease', lease: { epoch } });
  const ended = { kind: 'lease', lease: null };
  const chunk = (epoch: number) => ({ kind: 'draft', epoch, first_index: 0, chunks: [chunkOf(owner, epoch, 0)] });
  const rulesBrokenBy = (...frames) =>
    check({ owner, frames, windowMs: null, erased: false, appends: [], grants: [], readings: [], surprises: [] }).map(
      ({ rule }) => rule,
    );

  it('allows the chunks of a lease that came and went unseen', () => {
    expect(rulesBrokenBy(held(1), chunk(1), chunk(2), ended, ended, held(3), chunk(3))).toEqual([]);
  });

  it('allows none after the end of their lease, or after a later one', () => {
    expect(rulesBrokenBy(held(1), ended, chunk(1))).toEqual(['displaced']);
    expect(rulesBrokenBy(held(2), chunk(1))).toEqual(['displaced']);
    expect(rulesBrokenBy(chunk(2), chunk(1))).toEqual(['displaced']);
  });
});
