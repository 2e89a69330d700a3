import { chunkOf, type Pledge, type Reading, type SeenEvent, type SessionRecord } from './record';

export interface Violation {
  rule: 'lost' | 'repeated' | 'disordered' | 'displaced' | 'leaked' | 'phantom' | 'unexpected' | Pledge['kind'];
  detail: string;
}

type Report = (rule: Violation['rule'], detail: string) => void;

const isEvent = (item: Reading['items'][number]): item is SeenEvent => 'seq' in item;
const nameOf = ({ data }: SeenEvent) => `${data.key}#${data.part}`;

/** Holds what clients were told against each other. It knows nothing of the server but the contract. */
export function check(session: SessionRecord): Violation[] {
  const violations: Violation[] = [];
  const report: Report = (rule, detail) => violations.push({ rule, detail: `${session.owner}: ${detail}` });

  const log = mergeReadings(session, report);
  for (const reading of session.readings) checkReading(session, reading, report);
  checkAppends(session, log, report);
  checkEvents(session, log, report);
  checkFence(session, log, report);
  checkDrafts(session, report);
  for (const surprise of session.surprises) report('unexpected', surprise);
  return violations;
}

export function checkPledge({ kind, name, expected, found }: Pledge): Violation[] {
  return found
    .filter((got) => got !== expected)
    .map((got) => ({ rule: kind, detail: `${name}: ${got}, not ${expected}` }));
}

/** Every event that anybody saw, in order. Two readers never see different events under one `seq`. */
function mergeReadings({ owner, readings }: SessionRecord, report: Report): Map<number, SeenEvent> {
  const log = new Map<number, SeenEvent>();
  for (const { reader, items } of readings) {
    for (const event of items.filter(isEvent)) {
      const known = log.get(event.seq);
      if (event.data.owner !== owner) report('leaked', `${reader} got an event of ${event.data.owner}`);
      else if (!known) log.set(event.seq, event);
      else if (nameOf(known) !== nameOf(event) || known.at !== event.at) {
        report('lost', `seq ${event.seq} was ${nameOf(known)}, and ${nameOf(event)} for ${reader}`);
      }
    }
  }
  return new Map([...log].sort(([a], [b]) => a - b));
}

/** A reader gets each `seq` once and in order, or is told that it is missing, for a reason that the policy gives. */
function checkReading(session: SessionRecord, { reader, fromSeq, throughSeq, items }: Reading, report: Report): void {
  let next = fromSeq;
  for (const item of items) {
    const [first, last] = isEvent(item) ? [item.seq, item.seq] : [item.missing.from_seq, item.missing.to_seq];
    if (first < next) report('repeated', `${reader} got seq ${first} after ${next - 1}`);
    if (first > next) report('lost', `${reader} went from seq ${next - 1} to ${first} without a word`);
    next = last + 1;
    if (isEvent(item) || session.erased) continue;

    const removableUntilMs = item.atMs - (session.windowMs ?? Infinity);
    const early = session.appends.find(
      ({ firstSeq, sentAtMs }) => firstSeq >= first && firstSeq <= last && sentAtMs > removableUntilMs,
    );
    if (early) report('lost', `${reader} was told that ${early.key} is gone, which no policy allows`);
  }
  if (next <= throughSeq) report('lost', `${reader} got no further than seq ${next - 1} of ${throughSeq}`);
}

/** An acknowledged batch is where its answer said, whole, and after its writer's earlier ones. */
function checkAppends({ appends }: SessionRecord, log: Map<number, SeenEvent>, report: Report): void {
  const promised = new Map<number, string>();
  const latestOf = new Map<string, number>();
  for (const { writer, key, count, firstSeq, expectedSeq } of appends) {
    if (firstSeq === undefined) continue;
    if (firstSeq <= latestOf.get(writer)) report('disordered', `${key} lies before an earlier append of ${writer}`);
    if (firstSeq !== (expectedSeq ?? firstSeq - 1) + 1) {
      report('disordered', `${key} expected seq ${expectedSeq}, and was stored at ${firstSeq}`);
    }
    latestOf.set(writer, firstSeq);

    for (let part = 0; part < count; part++) {
      const [seq, name] = [firstSeq + part, `${key}#${part}`];
      const found = log.has(seq) ? nameOf(log.get(seq)) : promised.get(seq);
      if (found && found !== name) report('lost', `${name} was acknowledged as seq ${seq}, which is ${found}`);
      promised.set(seq, name);
    }
  }
}

/** Each event comes from an append that was not refused, and comes once. */
function checkEvents(session: SessionRecord, log: Map<number, SeenEvent>, report: Report): void {
  const appends = new Map(session.appends.map((append) => [append.key, append]));
  const copies = new Map<string, SeenEvent>();
  let previous: SeenEvent | undefined;
  for (const event of log.values()) {
    const [append, copy] = [appends.get(event.data.key), copies.get(nameOf(event))];
    if (!append || append.refusal) report('phantom', `seq ${event.seq} is ${nameOf(event)}, which was not accepted`);
    if (copy && !mayHaveGone(session, copy, event)) {
      report('repeated', `${nameOf(event)} is both seq ${copy.seq} and ${event.seq}`);
    }
    if (previous && event.at < previous.at) report('disordered', `time goes backwards at seq ${event.seq}`);
    copies.set(nameOf(event), (previous = event));
  }
}

/** A key is remembered only while its events are retained, so a retry that outlasts them is a new append. */
function mayHaveGone({ windowMs, erased }: SessionRecord, first: SeenEvent, second: SeenEvent): boolean {
  if (erased && first.generation < second.generation) return true;
  return Date.parse(second.at) - Date.parse(first.at) >= (windowMs ?? Infinity);
}

/** A holder's events lie after its grant, and before the next grant, user turn or reset. */
function checkFence({ grants }: SessionRecord, log: Map<number, SeenEvent>, report: Report): void {
  const generationOf = new Map<number, number>();
  let lastTurnSeq = 0;
  for (const { seq, role, generation, data } of log.values()) {
    if (role === 'user') lastTurnSeq = seq;
    if (data.epoch === undefined) continue;
    if (!generationOf.has(data.epoch)) generationOf.set(data.epoch, generation);

    const own = grants.find(({ epoch }) => epoch === data.epoch);
    const cause =
      (grants.some(({ epoch, lastSeq }) => epoch > data.epoch && lastSeq < seq) && 'a new holder') ||
      (lastTurnSeq > own.lastSeq && 'a user turn') ||
      (generation !== generationOf.get(data.epoch) && 'a reset');
    if (cause) report('displaced', `the holder of lease ${data.epoch} wrote seq ${seq} after ${cause}`);
  }
  if (new Set(grants.map(({ epoch }) => epoch)).size < grants.length) report('displaced', 'an epoch was granted twice');
}

/**
 * A reader gets a lease's chunks once and in order, and none after it has heard of that lease's end or of a later lease.
 * Of a lease that came and went while it was catching up, it gets the chunks and the end, but no frame that says "held".
 */
function checkDrafts({ owner, frames }: SessionRecord, report: Report): void {
  const nextIndexOf = new Map<number, number>();
  let [latest, endedThrough] = [0, 0];
  for (const frame of frames) {
    if (frame.kind === 'lease') {
      latest = Math.max(latest, frame.lease?.epoch ?? 0);
      endedThrough = frame.lease ? latest - 1 : latest;
    }
    if (frame.kind !== 'draft') continue;
    const { epoch, first_index, chunks } = frame;
    const next = nextIndexOf.get(epoch) ?? 0;
    if (first_index !== next)
      report(first_index < next ? 'repeated' : 'lost', `chunk ${first_index} came in place of ${next}`);
    if (chunks.some((chunk, offset) => chunk !== chunkOf(owner, epoch, first_index + offset)))
      report('leaked', `the draft of lease ${epoch} has ${chunks.join()}`);
    if (epoch <= endedThrough || epoch < latest) report('displaced', `chunks of lease ${epoch} came after its end`);
    latest = Math.max(latest, epoch);
    nextIndexOf.set(epoch, first_index + chunks.length);
  }
}
