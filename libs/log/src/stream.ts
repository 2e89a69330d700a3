import { type ApiError, type MsgHdrs, type StreamInfo } from 'nats';
import { Outage } from '#domain';
import { asBuffer, type Bus } from './bus';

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
const NOT_FOUND = 404;
const SLOW_REQUEST_TIMEOUT_MS = 30_000;

function isConflict(error: ApiError | undefined): boolean {
  return WRONG_LAST_SEQUENCE.includes(error?.err_code ?? 0);
}

/** All that the client asks of headers is their bytes. Its own class takes several times as long to make them. */
function conditionOn(position: number): MsgHdrs {
  const bytes = Buffer.from(`NATS/1.0\r\nNats-Expected-Last-Subject-Sequence: ${position}\r\n\r\n`, 'latin1');
  return { encode: () => bytes } as unknown as MsgHdrs;
}

/** One JetStream stream. Every failure is an `Outage`: none can be mistaken for "no such message". */
export class Stream {
  /** `direct` gets are cheaper, but a replica may answer them from stale data, so they suit only a single replica. */
  constructor(
    private readonly bus: Bus,
    readonly name: string,
    private readonly direct: boolean,
  ) {}

  /** Returns the new position, or null if the subject's last message is not at `expectedPosition`. */
  async publish(subject: string, bytes: Uint8Array, expectedPosition?: number): Promise<number | null> {
    const headers = expectedPosition === undefined ? undefined : conditionOn(expectedPosition);
    const reply = await this.bus.request(subject, bytes, { headers });
    const { seq, error } = reply.json<{ seq: number; error?: ApiError }>();
    if (!error) return seq;
    if (isConflict(error)) return null;
    throw new Outage(`The log refused the write: ${error.description}.`, error);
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

  async subjects(filter: string): Promise<string[]> {
    let found: string[] = [];
    for (;;) {
      const page = await this.api<StreamInfo>('INFO', { subjects_filter: filter, offset: found.length });
      const subjects = Object.keys(page.state.subjects ?? {});
      found = found.concat(subjects);
      if (subjects.length === 0 || found.length >= page.total) return found;
    }
  }

  /** Drops the subject's messages before `position`. Their bytes stay in the block file until it is rewritten. */
  async purgeBefore(subject: string, position: number): Promise<void> {
    // The server takes a bound of 0 or 1 to mean "everything".
    if (position >= 2) await this.api('PURGE', { filter: subject, seq: position }, SLOW_REQUEST_TIMEOUT_MS);
  }

  /** Deletes a message and overwrites its bytes. It may be gone already. */
  async erase(position: number): Promise<void> {
    try {
      await this.api('MSG.DELETE', { seq: position }, SLOW_REQUEST_TIMEOUT_MS);
    } catch (error) {
      if (await this.at(position)) throw error;
    }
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
    const { message, error } = reply.json<{
      message?: { seq: number; subject: string; data?: string };
      error?: ApiError;
    }>();
    if (error?.err_code === NO_MESSAGE_FOUND) return null;
    if (!message) throw new Outage('The log cannot be read.', error);
    return { position: message.seq, subject: message.subject, bytes: Buffer.from(message.data ?? '', 'base64') };
  }

  private async api<Answer>(verb: string, request: object, timeoutMs?: number): Promise<Answer> {
    const reply = await this.bus.request(`$JS.API.STREAM.${verb}.${this.name}`, JSON.stringify(request), { timeoutMs });
    const answer = reply.json<Answer & { error?: ApiError }>();
    if (answer.error) throw new Outage(`The stream ${this.name} failed: ${answer.error.description}.`, answer.error);
    return answer;
  }
}
