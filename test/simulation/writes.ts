import * as rules from '#domain';
import { Diverged } from '#log';
import type { Copy } from './copy';
import * as model from './model';
import type { Subject, World } from './world';

export type Step = (world: World, copy: Copy, subject: Subject) => Promise<unknown>;

const LABELS = {
  user: { type: 'message', role: 'user' },
  system: { type: 'heartbeat', system: true },
  runner: { type: 'message', role: 'assistant', id: 'entry' },
  foreign: { type: 'compaction' },
};

export const ifExists = (expectation) => (state, exists) => (exists ? expectation(state) : { code: 'NOT_FOUND' });

/** Mostly the newest, and sometimes one that was displaced long ago, or is of an earlier incarnation. */
export const someToken = ({ random }: World, { tokens }: Subject) =>
  random.chance(0.7) ? tokens.at(-1) : random.pick(tokens);

function send(world: World, copy: Copy, subject: Subject, request) {
  const { voice, data, key, token, expectedSeq } = request;
  const events = data.map((text) => ({ ...LABELS[voice], data: Buffer.from(text) }));
  const expectation = (state: model.Model) => {
    const foreignLease = token && token.incarnation !== subject.incarnation;
    const answer = model.append(state, { ...request, epoch: foreignLease ? undefined : token?.epoch });
    const decidedByKey = answer['replayed'] || answer.code === 'IDEMPOTENCY_KEY_REUSED';
    return foreignLease && !decidedByKey ? { code: 'PERMISSION_DENIED' } : answer;
  };
  const fields = { events, idempotency_key: key, lease: token?.lease, expected_seq: expectedSeq };
  return world.write(copy, subject, expectation, () => copy.appends.append(subject.key, fields as never));
}

export const append: Step = (world, copy, subject) => {
  const { random } = world;
  const id = `${subject.key.principal}-${subject.requests.length}`;
  const request = {
    voice: random.weighted({ user: 2, system: 2, runner: 3, foreign: 2 }),
    data: Array.from({ length: random.int(1, 3) }, (_, part) => JSON.stringify({ content: `${id}.${part}` })),
    key: random.chance(0.8) ? id : undefined,
    token: random.chance(0.35) ? someToken(world, subject) : undefined,
    expectedSeq: random.chance(0.2) ? Math.max(0, world.view(subject).events.length - random.int(0, 1)) : undefined,
  };
  subject.requests.push(request);
  return send(world, copy, subject, request);
};

/** A retry, a duplicate on the wire, or now and then a key that is reused for other events. */
export const repeat: Step = async (world, copy, subject) => {
  const { random } = world;
  const request = random.pick(subject.requests.slice(random.chance(0.7) ? -2 : -30));
  // Other data for a redacted event is told apart until its bytes are destroyed, which the model does not know of.
  const redacted = subject.model?.events.some((event) => event.redacted && event.key === request?.['key']);
  const changed = random.chance(0.1) && !redacted && { data: ['{"content":"other"}'] };
  return request && send(world, copy, subject, { ...request, ...changed });
};

export const acquire: Step = async (world, copy, subject) => {
  const { random } = world;
  const command = {
    ttlMs: random.pick([5000, 60_000, 150_000]),
    force: random.chance(0.5),
    exclusive: random.chance(0.3),
  };
  const grant = async () => {
    const { attributes, counters } = await copy.writer.decide(subject.key, (session, context) =>
      rules.acquireLease(session, { ...context, ...command, holder: 'runner' }),
    );
    const epoch = attributes.leaseEpoch;
    subject.tokens.push({ incarnation: subject.incarnation, epoch, lease: rules.leaseToken(attributes, epoch) });
    return { epoch, generation: counters.generation };
  };
  await world.write(copy, subject, (state) => model.acquire(state, command), grant);
};

const useLease =
  (expectation, rule): Step =>
  async (world, copy, subject) => {
    const token = someToken(world, subject);
    if (!token) return;
    await world.write(
      copy,
      subject,
      (state) =>
        token.incarnation === subject.incarnation ? expectation(state, token.epoch) : { code: 'PERMISSION_DENIED' },
      () => copy.writer.decide(subject.key, (session, context) => rule(session, { ...context, lease: token.lease })),
    );
  };

const renewNow = useLease(model.renew, rules.renewLease);
/** A renewal at the instant of the last write changes nothing. */
export const renew: Step = (world, ...rest) => (
  (world.nowMs += world.random.pick([0, 5000, 5000])),
  renewNow(world, ...rest)
);
export const release = useLease(model.release, rules.releaseLease);

const decide =
  (expectation, rule, command): Step =>
  (world, copy, subject) =>
    world.write(copy, subject, ifExists(expectation), () =>
      copy.writer.decide(subject.key, (session, { nowMs }) => rule(session, { nowMs, ...command })),
    );

const setHeld = (held: boolean) => (state) => (state.held === held ? { unchanged: true } : ((state.held = held), {}));

export const reset = decide((state) => (model.roll(state), {}), rules.resetSession, { keepBindings: false });
export const erase = decide(model.erase, rules.erase, { forget: false });
export const forget = decide((state) => (state.held ? { code: 'ON_HOLD' } : { forgotten: true }), rules.erase, {
  forget: true,
});
export const hold = decide(setHeld(true), rules.setHold, { hold: { reason: 'a dispute' } });
export const lift = decide(setHeld(false), rules.setHold, { hold: null });

/** A prune removes exactly what had expired when it looked. It stands back only for another write, or a redaction. */
export const prune: Step = async (world, copy, subject) => {
  const [seen, { retention }] = [subject.model, world.policy];
  if (!seen) return;
  const through = model.goneThrough(seen, rules.cutoffMs(retention, world.nowMs), retention.unit);
  const boundary = await world.projection.histories.read(subject.key, (history) => history.pruneBoundary(retention));

  let standsBack = false;
  const expectation = (state: model.Model) => {
    if (standsBack || state.held || through <= state.removedThrough) return { unchanged: true };
    state.removedThrough = through;
    return {};
  };
  await world.write(copy, subject, expectation, async () => {
    let redacting = false;
    const pruned =
      boundary &&
      (await copy.writer.maintain(subject.key, (session, nowMs) => {
        redacting = session.attributes.redaction?.done === false;
        return rules.prune(session, { nowMs, boundary });
      }));
    standsBack = redacting || subject.model !== seen;
    if (pruned) world.count('pruned');
    return {};
  });
};

export const recordReset: Step = (world, copy, { key }) =>
  world.maintain(copy, () => copy.writer.maintain(key, rules.recordDueReset));

export const dispose: Step = (world, copy) => {
  const leave = (error) => {
    // A redaction that finds its commit lost asks for a mend, and waits for that.
    const awaitsMend = error instanceof Diverged && world.guard.connectionEpoch > 1;
    if (!awaitsMend && !/no answer in time/.test(error.message)) throw error;
  };
  return world.maintain(copy, () => copy.deletions.deleteDue(new AbortController().signal, leave));
};
