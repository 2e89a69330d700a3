import { decodeAttributes, decodeCounters, decodeRecord, encodeCounters, encodeRecord } from './stored-state';

// As 0.1.0 wrote them.
const lease = { epoch: 1, holder: 'one', acquiredAtMs: 5, ttlMs: 30_000, exclusive: false, start: { seq: 2, mark: 7 } };
const profile = {
  ...{ tenant: 'acme', principal: 'alice', ref: 'main', life: 'life-life-01', salt: 'salt', createdAtMs: 1 },
  ...{ startKnown: true, labels: JSON.parse('{"__proto__":"a label"}'), reset: { mode: 'none' } },
  ...{ generationStart: { firstSeq: 1, atMs: 1, reason: null }, lease, leaseEpoch: 1, endedLeases: [] },
  ...{ bindings: {}, hold: null, removed: { throughSeq: 0, erasedThroughSeq: 0, atMs: null, firstCommit: 1 } },
  ...{ oldest: null, erasure: null, vacant: false },
};
const progress = {
  ...{ commit: 3, atMs: 5, lastSeq: 2, mark: 7, generation: 1, lastEventAtMs: 4, firstActiveAtMs: 1 },
  ...{ lastActiveAtMs: 5, leaseExpiresAtMs: 30_005, maxAgeAtMs: null, softAtMs: null, softReason: 'daily' },
};

it("reads a session's state under the code's names, and writes it back under the stored ones", () => {
  const stored = { profile, facts: [{ fact: 'lease_acquired', lease }] };
  const { attributes, facts } = decodeRecord(JSON.stringify(stored));
  expect(attributes).toMatchObject({ incarnation: 'life-life-01', erased: false, lease: { start: { nonce: 7 } } });
  expect(Object.keys(attributes.labels)).toEqual(['__proto__']);
  expect(JSON.parse(encodeRecord(attributes, facts))).toEqual(stored);

  expect(decodeCounters(progress)).toMatchObject({ nonce: 7 });
  expect(encodeCounters(decodeCounters(progress))).toEqual(progress);
});

it.each(Object.keys(profile))('takes a state without %s for damaged', (name) => {
  expect(decodeAttributes({ ...profile, [name]: undefined })).toBeNull();
});

it.each(['', '[]', '{"profile":null,"facts":[{"fact":"unheard_of"}]}'])('takes the record %p for damaged', (json) => {
  expect(decodeRecord(json)).toBeNull();
});
