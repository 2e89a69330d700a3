import { z } from 'zod';
import {
  type Attributes,
  type Counters,
  type Fact,
  isRecord,
  type Lease,
  LEASE_END_REASONS,
  RESET_REASONS,
} from '#domain';
import { storedResetOverrides } from '#governance';
import { parseJson } from '#json';

// A session's state as JSON, in commits and in the `sessions` table. The names are those that 0.1.0 gave it:
//
//     profile: attributes      life: incarnation      vacant: erased      mark: nonce

const number = z.number();
const optionalTime = number.nullable();
const resetReason = z.enum(RESET_REASONS);
const leaseEndReason = z.enum(LEASE_END_REASONS);

/** Not `z.record`, which drops a label named `__proto__`. */
const texts = z.custom<Record<string, string>>(
  (value) => isRecord(value) && Object.values(value).every((text) => typeof text === 'string'),
);

const settings = z.object({ title: z.string().nullable().default(null), labels: texts, reset: storedResetOverrides });
const hold = z.object({ reason: z.string() }).nullable();
const oldest = z.object({ atMs: number, generation: number, generationEndMs: optionalTime }).nullable();
const holding = z.object({ epoch: number, holder: z.string(), acquiredAtMs: number });
const lease = holding.extend({
  ttlMs: number,
  exclusive: z.boolean(),
  start: z.object({ seq: number, mark: number }).transform(({ seq, mark }) => ({ seq, nonce: mark })),
  stopByMs: number.optional(),
});
const other = z.object({ ref: z.string(), incarnation: z.string() });
const parent = other.extend({ erasure: number, confirmed: z.boolean() });
const forkOrigin = other.extend({
  ...{ fromSeq: number, throughSeq: number, toEnd: z.boolean(), settings: z.string() },
  redactions: number.default(0),
});
const redaction = z.object({ events: number, commit: number, atMs: number, done: z.boolean() });
const replacement = z.object({ commit: number, lastSeq: number, seal: z.string() });
const cascade = z.object({ erasure: number, forget: z.boolean(), atMs: number, actor: z.string() });
const shareLink = z.object({
  ...{ id: z.string(), generation: number, fromSeq: number, through: z.object({ seq: number, nonce: number }) },
  ...{ title: z.string().nullable(), createdAtMs: number, expiresAtMs: number },
});

const attributes: z.ZodType<Attributes> = z
  .object({
    tenant: z.string(),
    principal: z.string(),
    ref: z.string(),
    life: z.string(),
    salt: z.string(),
    createdAtMs: number,
    startKnown: z.boolean(),
    ...settings.shape,
    generationStart: z.object({ firstSeq: number, atMs: number, reason: resetReason.nullable() }),
    lease: lease.nullable(),
    leaseEpoch: number,
    endedLeases: z.array(z.object({ epoch: number, reason: leaseEndReason })),
    bindings: texts,
    hold,
    removed: z.object({ throughSeq: number, erasedThroughSeq: number, atMs: optionalTime, firstCommit: number }),
    oldest,
    erasure: z.object({ commit: number, done: z.boolean() }).nullable(),
    vacant: z.boolean(),
    redaction: redaction.nullable().default(null),
    parent: parent.nullable().default(null),
    cascade: cascade.nullable().default(null),
    fork: forkOrigin.nullable().default(null),
    forkingAtMs: optionalTime.default(null),
    shareLinks: z.array(shareLink).default([]),
  })
  .transform(({ life, vacant, ...rest }) => Object.assign(rest, { incarnation: life, erased: vacant }));

const counters: z.ZodType<Counters> = z
  .object({
    commit: number,
    renewalOnly: z.literal(true).optional(),
    atMs: number,
    lastSeq: number,
    mark: number,
    generation: number,
    lastEventAtMs: optionalTime,
    firstActiveAtMs: optionalTime,
    lastActiveAtMs: optionalTime,
    leaseExpiresAtMs: optionalTime,
    maxAgeAtMs: optionalTime,
    softAtMs: optionalTime,
    softReason: z.enum(['daily', 'idle']),
  })
  .transform(({ mark, ...rest }) => Object.assign(rest, { nonce: mark }));

const fact: z.ZodType<Fact> = z.discriminatedUnion('fact', [
  z.object({ fact: z.enum(['created', 'reopened', 'history_began', 'erased', 'erasure_done', 'forgotten']) }),
  z.object({ fact: z.enum(['parent_confirmed', 'fork_finished', 'cascade_done', 'redaction_done']) }),
  z.object({ fact: z.literal('configured'), settings }),
  z.object({
    fact: z.literal('rolled'),
    ended: z.object({
      ...{ generation: number, firstSeq: number, lastSeq: number },
      ...{ startedAtMs: number, endedAtMs: number, reason: resetReason },
    }),
    keepBindings: z.boolean(),
  }),
  z.object({ fact: z.literal('lease_acquired'), lease }),
  z.object({ fact: z.literal('lease_ended'), ended: holding.extend({ endedAtMs: number, reason: leaseEndReason }) }),
  z.object({ fact: z.literal('bindings_changed'), bindings: texts }),
  z.object({ fact: z.literal('hold_changed'), hold }),
  z.object({ fact: z.literal('pruned'), throughSeq: number, firstCommit: number, oldest }),
  z.object({ fact: z.literal('stop_requested'), byMs: number }),
  z.object({ fact: z.literal('fork_begun'), origin: forkOrigin, atMs: number }),
  z.object({ fact: z.literal('fork_continued'), atMs: number }),
  z.object({ fact: z.literal('shared'), link: shareLink }),
  z.object({ fact: z.literal('unshared'), ids: z.array(z.string()) }),
  z.object({ fact: z.literal('cascade_begun'), cascade }),
  z.object({ fact: z.literal('redactions_copied'), events: number }),
  z.object({ fact: z.literal('redacted'), seqs: z.array(number), replaced: z.array(replacement) }),
]);

const record = z.object({ profile: attributes.nullable(), facts: z.array(fact) });

/** Null for what no release writes, as in the two functions that follow. */
export function decodeRecord(json: string): { attributes: Attributes | null; facts: Fact[] } | null {
  const { data } = record.safeParse(parseJson(json));
  return data ? { attributes: data.profile, facts: data.facts } : null;
}

export const decodeAttributes = (stored: unknown) => attributes.safeParse(stored).data ?? null;

export const decodeCounters = (stored: unknown) => counters.safeParse(stored).data ?? null;

export function encodeRecord(attributes: Attributes | null, facts: readonly Fact[]): string {
  return JSON.stringify({
    profile: attributes && encodeAttributes(attributes),
    facts: facts.map((each) => (each.fact === 'lease_acquired' ? { ...each, lease: encodeLease(each.lease) } : each)),
  });
}

/** What 0.1.0 did not have is left out while it has its default, so that a state of that release encodes as it did. */
export function encodeAttributes(attributes: Attributes): object {
  const { tenant, principal, ref, incarnation, erased, ...others } = attributes;
  const { title, redaction, parent, cascade, fork, forkingAtMs, shareLinks, ...rest } = others;
  const links = shareLinks.length > 0 ? shareLinks : null;
  const added = { title, redaction, parent, cascade, fork, forkingAtMs, shareLinks: links };
  return {
    tenant,
    principal,
    ref,
    life: incarnation,
    ...rest,
    lease: rest.lease && encodeLease(rest.lease),
    vacant: erased,
    ...Object.fromEntries(Object.entries(added).filter(([, value]) => value !== null)),
  };
}

export function encodeCounters({ nonce, ...rest }: Counters): object {
  return Object.assign(rest, { mark: nonce });
}

const encodeLease = (held: Lease) => ({ ...held, start: { seq: held.start.seq, mark: held.start.nonce } });
