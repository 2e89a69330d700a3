import type { StoredMessage } from '#broker';
import { Outage } from '#domain';
import { Log } from '#log';

/** What becomes of one publish. A `late` one times out, and reaches the broker some steps afterwards. */
export type Fate = 'stored' | 'dropped' | 'reply lost' | 'late';

export interface Network {
  /** Runs just before a publish. `onStored` runs if and when that lands. */
  beforePublish(subject: string): Promise<{ fate: Fate; onStored: () => void }>;
  /** Whether a purge or a delete is cut off. */
  interrupts(): boolean;
}

export const logOn = (stream: MemoryStream, standIns: MemoryStream) =>
  new Log(null, { streams: [stream], stream: () => stream, standIns } as never);

function matches(filter: string, subject: string): boolean {
  if (!/[*>]/.test(filter)) return filter === subject;
  const tokens = subject.split('.');
  return filter.split('.').every((token, index) => ['*', '>', tokens[index]].includes(token));
}

/** The part of a JetStream stream that the log uses, in memory and behind an unreliable network. */
export class MemoryStream {
  messages: StoredMessage[] = [];
  readonly late: (() => number | null)[] = [];
  end = 0;

  constructor(private readonly network: Network) {}

  async publish(subject: string, bytes: Buffer, expectedPosition: number): Promise<number | null> {
    const { fate, onStored } = await this.network.beforePublish(subject);
    const store = () => {
      const position = this.store(subject, bytes, expectedPosition);
      if (position !== null) onStored();
      return position;
    };
    if (fate === 'stored') return store();
    if (fate === 'reply lost') store();
    if (fate === 'late') this.late.push(store);
    throw new Outage('NATS gave no answer in time.');
  }

  force(subject: string, bytes: Buffer, expectedPosition: number): Promise<number | null> {
    return this.publish(subject, bytes, expectedPosition);
  }

  store(subject: string, bytes: Buffer, expectedPosition: number): number | null {
    const last = this.messages.findLast((each) => each.subject === subject)?.position ?? 0;
    if (last !== (expectedPosition ?? last)) return null;
    this.messages.push({ position: ++this.end, subject, bytes });
    return this.end;
  }

  async at(position: number) {
    return this.messages.find((each) => each.position === position) ?? null;
  }

  async last(subject: string) {
    return this.messages.findLast((each) => matches(subject, each.subject)) ?? null;
  }

  async next(subject: string, after: number) {
    return this.messages.find((each) => each.position > after && matches(subject, each.subject)) ?? null;
  }

  async *walk(subject: string, after: number) {
    for (let found = await this.next(subject, after); found; found = await this.next(subject, found.position)) {
      yield found;
    }
  }

  async *firstPositions(subject: string, most: number) {
    yield* this.messages.flatMap((each) => (each.subject === subject ? each.position : [])).slice(0, most);
  }

  async lastPosition() {
    return this.end;
  }

  async subjects(filter: string) {
    return [...new Set(this.messages.map(({ subject }) => subject))].filter((subject) => matches(filter, subject));
  }

  async countSubjects() {
    return new Set(this.messages.map(({ subject }) => subject)).size;
  }

  async countMessages(subject: string) {
    return this.messages.filter((each) => each.subject === subject).length;
  }

  async purgeBefore(subject: string, position: number) {
    this.remove((each) => each.subject === subject && each.position < position);
  }

  async erase(position: number) {
    this.remove((each) => each.position === position);
  }

  drop(position: number) {
    return this.erase(position);
  }

  private remove(goes: (message: StoredMessage) => boolean): void {
    if (this.network.interrupts()) throw new Outage('NATS gave no answer in time.');
    this.messages = this.messages.filter((each) => !goes(each));
  }
}
