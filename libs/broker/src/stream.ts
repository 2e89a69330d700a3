import { type ApiError, headers, type MsgHdrs, type StreamInfo } from 'nats';
import { Outage } from '#domain';
import type { Bus } from './bus';
import { asBuffer, jsonIn, type Message } from './message';
import { ResizeLock } from './resize-lock';
import { mayResize } from './shard-size';
import { TEMPORARY_CONSUMER } from './temporary-consumer';

export interface StoredMessage {
  /** The message's place in its stream. It is not an event's `seq`. */
  readonly position: number;
  readonly subject: string;
  readonly bytes: Buffer;
}

type Lookup = { seq: number } | { last_by_subj: string } | { seq: number; next_by_subj: string };

/** The second is what a cluster answers while another write to the subject is in flight. */
const WRONG_LAST_SEQUENCE = [10071, 10164];
const NO_MESSAGE_FOUND = 10037;
export const STREAM_NOT_FOUND = 10059;
export const TOO_LITTLE_STORAGE = 10047;
const RESOURCES_EXCEEDED = [10002, 10023];
const NOT_FOUND = 404;
const SLOW_REQUEST_TIMEOUT_MS = 30_000;
const FILLERS_AT_ONCE = 500;
const PULL_EXPIRES_MS = 1000;
const WIDEN_BY_BYTES = 256 * 1024;
const MOST_WIDENINGS = 20;

function isConflict(error: ApiError | undefined): boolean {
  return WRONG_LAST_SEQUENCE.includes(error?.err_code ?? 0);
}

type ApiAnswer = { readonly error?: ApiError } & Pick<StreamInfo, 'cluster'>;

/**
 * For some seconds after its start, a follower may describe its own copy, which would pass for a log that has lost its
 * tail. Whoever answers lists the other replicas.
 */
function isFromFollower({ cluster }: ApiAnswer): boolean {
  return cluster?.replicas?.some(({ name }) => !cluster.leader || name === cluster.leader) ?? false;
}

/** The broker has no room for a message: the stream is at its size, or else the account or the server is. */
export class BrokerFull extends Outage {
  constructor(
    readonly limit: 'stream' | 'broker',
    error: ApiError,
    advice = '',
  ) {
    super(`The log refused the write: ${error.description}.${advice}`, error);
  }
}

function ifFull<T>(then: (full: BrokerFull) => Promise<T>): (error: unknown) => Promise<T> {
  return (error) => {
    if (error instanceof BrokerFull && error.limit === 'stream') return then(error);
    throw error;
  };
}

export function isStreamMissing(error: unknown): boolean {
  return error instanceof Outage && (error.cause as ApiError | undefined)?.err_code === STREAM_NOT_FOUND;
}

function conditionOn(position: number): MsgHdrs {
  const condition = headers();
  condition.set('Nats-Expected-Last-Subject-Sequence', String(position));
  return condition;
}

/** One JetStream stream. Every failure is an `Outage`: none can be mistaken for "no such message". */
export class Stream {
  private readonly resizeLock: ResizeLock;

  /** `direct` gets are cheaper, but a replica may answer them from stale data, so they suit only a single replica. */
  constructor(
    private readonly bus: Bus,
    readonly name: string,
    readonly direct: boolean,
  ) {
    this.resizeLock = new ResizeLock(bus, name);
  }

  /**
   * Returns the new position, or null if the subject's last message is not at `expectedPosition`. `tenant` is as for
   * `Bus.request`.
   */
  async publish(
    subject: string,
    bytes: Uint8Array,
    expectedPosition?: number,
    tenant?: string,
  ): Promise<number | null> {
    const condition = expectedPosition === undefined ? undefined : conditionOn(expectedPosition);
    const reply = await this.bus.request(subject, bytes, { headers: condition, tenant });
    const { seq, error } = jsonIn<{ seq: number; error?: ApiError }>(reply);
    if (!error) return seq;
    if (isConflict(error)) return null;
    if (/maximum bytes exceeded/.test(error.description))
      throw new BrokerFull('stream', error, ` ${this.name} is at its max_bytes.`);
    if (RESOURCES_EXCEEDED.includes(error.err_code ?? 0)) throw new BrokerFull('broker', error);
    throw new Outage(`The log refused the write: ${error.description}.`, error);
  }

  /** `publish` for what frees or protects. */
  force(...write: Parameters<Stream['publish']>): Promise<number | null> {
    return this.growingFor(write[1].length, () => this.publish(...write));
  }

  /** A stream can be at its very size, as after that was lowered. It then grows for these `bytes`. */
  growingFor<T>(bytes: number, publish: () => Promise<T>): Promise<T> {
    // Another write may take the new room first.
    const grow = async (full: BrokerFull, tries: number): Promise<T> => {
      if (tries === MOST_WIDENINGS) throw full;
      await this.widen(bytes + WIDEN_BY_BYTES, full);
      return publish().catch(ifFull((again) => grow(again, tries + 1)));
    };
    return publish().catch(ifFull((full) => this.resizeLock.hold(() => grow(full, 0))));
  }

  at(position: number): Promise<StoredMessage | null> {
    return this.get({ seq: position });
  }

  last(subject: string): Promise<StoredMessage | null> {
    return this.get({ last_by_subj: subject });
  }

  next(subjects: string, afterPosition: number): Promise<StoredMessage | null> {
    return this.get({ seq: afterPosition + 1, next_by_subj: subjects });
  }

  async *walk(subjects: string, afterPosition: number): AsyncGenerator<StoredMessage> {
    let message = await this.next(subjects, afterPosition);
    while (message) {
      yield message;
      message = await this.next(subjects, message.position);
    }
  }

  /**
   * The positions of a subject's first messages, for one who deletes by them. A consumer spares fetching their bytes,
   * but may run on a replica that has drifted from the leader, where the same positions hold other subjects' messages.
   */
  async *firstPositions(subject: string, most: number): AsyncGenerator<number> {
    if (this.direct) return yield* await this.positionsByConsumer(subject, most);
    let count = 0;
    for await (const { position } of this.walk(subject, 0)) {
      yield position;
      if (++count === most) return;
    }
  }

  info(): Promise<StreamInfo> {
    return this.api<StreamInfo>('INFO', {});
  }

  async lastPosition(): Promise<number> {
    return (await this.info()).state.last_seq;
  }

  async countSubjects(filter: string): Promise<number> {
    // An offset past the end gets the total without the list.
    return (await this.api<{ total?: number }>('INFO', { subjects_filter: filter, offset: 2 ** 31 - 1 })).total ?? 0;
  }

  async countMessages(subject: string): Promise<number> {
    return (await this.api<StreamInfo>('INFO', { subjects_filter: subject })).state.subjects?.[subject] ?? 0;
  }

  /** Each subject with its number of messages, in the server's pages of 100,000. */
  async *subjectPages(filter: string): AsyncGenerator<[subject: string, messages: number][]> {
    for (let offset = 0; ;) {
      const page = await this.api<StreamInfo>('INFO', { subjects_filter: filter, offset }, SLOW_REQUEST_TIMEOUT_MS);
      const subjects = Object.entries(page.state.subjects ?? {});
      yield subjects;
      offset += subjects.length;
      if (subjects.length === 0 || offset >= page.total) return;
    }
  }

  async subjects(filter: string): Promise<string[]> {
    let found: string[] = [];
    for await (const page of this.subjectPages(filter)) found = found.concat(page.map(([subject]) => subject));
    return found;
  }

  /** Uses up the positions through `position`, so that the next message lies beyond it. Nobody else may write. */
  async skipThrough(position: number, fillerSubject: string): Promise<void> {
    for (let { state } = await this.info(); state.last_seq < position; { state } = await this.info()) {
      if (state.messages === 0 && position > state.last_seq + 1) {
        // A purge past the end moves the end.
        await this.api('PURGE', { seq: position });
        if ((await this.lastPosition()) > state.last_seq) continue;
      }
      const count = Math.min(position - state.last_seq, FILLERS_AT_ONCE);
      const stored = Array.from({ length: count }, () => this.publish(fillerSubject, Buffer.alloc(0)));
      await Promise.all(stored);
      await this.api('PURGE', { filter: fillerSubject }, SLOW_REQUEST_TIMEOUT_MS);
    }
  }

  /** Drops the subject's messages before `position`. Their bytes stay in the block file until it is rewritten. */
  async purgeBefore(subject: string, position: number): Promise<void> {
    // The server takes a bound of 0 or 1 to mean "everything".
    if (position >= 2) await this.api('PURGE', { filter: subject, seq: position }, SLOW_REQUEST_TIMEOUT_MS);
  }

  async purge(subjects: string): Promise<void> {
    await this.api('PURGE', { filter: subjects });
  }

  /** Deletes a message that holds nothing worth overwriting. */
  async drop(position: number): Promise<void> {
    await this.api('MSG.DELETE', { seq: position, no_erase: true });
  }

  /** Deletes a message and overwrites its bytes. It may be gone already. */
  async erase(position: number): Promise<void> {
    try {
      await this.api('MSG.DELETE', { seq: position }, SLOW_REQUEST_TIMEOUT_MS);
    } catch (error) {
      if (await this.at(position)) throw error;
    }
  }

  private async positionsByConsumer(subject: string, most: number): Promise<number[]> {
    try {
      const manager = await this.bus.connection.jetstreamManager({ checkAPI: false });
      const config = { ...TEMPORARY_CONSUMER, filter_subject: subject, headers_only: true };
      const {
        name,
        num_pending,
        config: { max_batch },
      } = await manager.consumers.add(this.name, config);
      const positions: number[] = [];
      if (num_pending > 0) {
        const pull = { batch: Math.min(most, num_pending, max_batch || Infinity), expires: PULL_EXPIRES_MS };
        for await (const { seq } of manager.jetstream().fetch(this.name, name, pull)) positions.push(seq);
      }
      await manager.consumers.delete(this.name, name);
      return positions;
    } catch (cause) {
      throw new Outage('The log cannot be read.', cause);
    }
  }

  /** Lets the stream take `bytes` more than it holds. */
  private async widen(bytes: number, full: BrokerFull): Promise<void> {
    const info = await this.info();
    const { config, state } = info;
    if (config.max_bytes <= 0 || config.max_bytes >= state.bytes + bytes) return;
    if (!mayResize(info)) throw full;
    await this.api('UPDATE', { ...config, max_bytes: state.bytes + bytes }).catch((error: Outage) => {
      const cause = error.cause as ApiError | undefined;
      if (cause?.err_code !== TOO_LITTLE_STORAGE) throw error;
      const advice = ` ${this.name} is full, and cannot grow. Raise the storage limit of NATS's account or server.`;
      throw new BrokerFull('broker', cause, advice);
    });
  }

  private async get(lookup: Lookup): Promise<StoredMessage | null> {
    if (!this.direct) return this.getFromLeader(lookup);
    const reply = await this.bus.request(`$JS.API.DIRECT.GET.${this.name}`, JSON.stringify(lookup));
    const found = reply.headers;
    if (found?.code === NOT_FOUND) return null;
    if (!found || found.hasError) throw new Outage('The log cannot be read.', found?.description);
    return {
      position: Number(found.last('Nats-Sequence')),
      subject: found.last('Nats-Subject'),
      bytes: asBuffer(reply.data),
    };
  }

  private async getFromLeader(lookup: Lookup): Promise<StoredMessage | null> {
    const reply = await this.bus.request(`$JS.API.STREAM.MSG.GET.${this.name}`, JSON.stringify(lookup));
    const { message, error } = jsonIn<{
      message?: { seq: number; subject: string; data?: string };
      error?: ApiError;
    }>(reply);
    if (error?.err_code === NO_MESSAGE_FOUND) return null;
    if (!message) throw new Outage('The log cannot be read.', error);
    return { position: message.seq, subject: message.subject, bytes: Buffer.from(message.data ?? '', 'base64') };
  }

  private async api<Answer>(verb: string, request: object, timeoutMs?: number): Promise<Answer> {
    const answer = await new Promise<Answer & ApiAnswer>((resolve, onFailure) => {
      const onReply = (reply: Message) => {
        const given = jsonIn<Answer & ApiAnswer>(reply);
        if (verb === 'INFO' && isFromFollower(given)) return false;
        resolve(given);
        return true;
      };
      this.bus.requestMany(`$JS.API.STREAM.${verb}.${this.name}`, JSON.stringify(request), {
        timeoutMs,
        onReply,
        onFailure,
      });
    });
    if (answer.error) throw new Outage(`The stream ${this.name} failed: ${answer.error.description}.`, answer.error);
    return answer;
  }
}
