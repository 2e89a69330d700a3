import type { SerializerProtocol } from '@langchain/langgraph-checkpoint';
import { isSessionlogError } from '../../errors';
import type { AppendResult } from '../../types/events';
import { HistoryError } from '../shared/history-error';
import type { AdapterOptions } from '../shared/options';
import { fitsOneAppend } from '../shared/parts';
import { Serial } from '../shared/serial';
import { append, appendWhole, type RawNewEvent } from '../shared/writing';
import { Batch, type Call } from './batch';
import { type Tail, TailCache } from './tail';

interface Waiting extends Call {
  readonly token: Promise<string>;
  /** It is `alone` once an append that it shared has failed, which may be the fault of another call. */
  state: 'waiting' | 'alone' | 'stored';
}

// An append takes no further call once it has this much.
const FULL_EVENTS = 200;
const FULL_CHARS = 512 * 1024;

const isFull = (events: readonly RawNewEvent[]) =>
  events.length >= FULL_EVENTS || events.reduce((sum, { raw }) => sum + raw.length, 0) >= FULL_CHARS;

/** Stores each thread's calls in their order. The one whose turn it is takes along those that wait behind it. */
export class Appender {
  private readonly serial = new Serial();
  private readonly queues = new Map<string, Set<Waiting>>();

  constructor(
    private readonly options: AdapterOptions,
    private readonly serde: SerializerProtocol,
  ) {}

  async store(ref: string, call: Call): Promise<void> {
    const own: Waiting = { ...call, token: this.options.client.currentToken(), state: 'waiting' };
    const queue = this.queues.get(ref) ?? new Set();
    this.queues.set(ref, queue.add(own));
    const leave = () => queue.delete(own) && queue.size === 0 && this.queues.delete(ref);
    const stored = this.serial.run(ref, async () => {
      try {
        if (own.state !== 'stored') await this.lead(ref, own, queue);
      } finally {
        leave();
      }
    });
    await Promise.all([own.token, stored.finally(leave)]);
  }

  /** Stores `first`, which is at the front of `queue`. After a conflict, or a failure that it shared, it tries again. */
  private async lead(ref: string, first: Waiting, queue: ReadonlySet<Waiting>, isRetry = false): Promise<void> {
    const [token, tails] = [await first.token, new TailCache(this.options, ref)];
    const tail = isRetry || first.startsAfresh ? undefined : tails.get(token);
    const batch = new Batch(this.options, ref, this.serde, tail);
    const calls: Waiting[] = [];
    let isSent = false;
    try {
      for (const call of queue) {
        if (call !== first && (first.state === 'alone' || isFull(batch.events) || !(await mayJoin(call, token)))) break;
        calls.push(call);
        await batch.add(call);
      }
      const { events, page } = batch;
      if (calls.length > 1 && !fitsOneAppend(events)) throw new RangeError('These calls do not fit one append');
      isSent = true;
      const receipt = await this.send(ref, events, tail);
      if (receipt) {
        tails.add({ token, tail, page }, events, receipt);
        batch.noteStored(receipt.cursor);
      } else tails.drop();
      for (const call of calls) call.state = 'stored';
    } catch (error) {
      tails.drop();
      if (!tail || !isSessionlogError(error, 'SEQ_CONFLICT')) {
        const mayBeStored = isSent && error instanceof HistoryError;
        if (calls.length === 1 || mayBeStored || isSessionlogError(error, 'UNAVAILABLE')) throw error;
        for (const call of calls) call.state = 'alone';
      }
      await this.lead(ref, first, queue, true);
    }
  }

  /** On condition that the thread ends in `tail`, if there is one. Gives the receipt, if one append was enough. */
  private async send(
    ref: string,
    events: readonly RawNewEvent[],
    tail: Tail | undefined,
  ): Promise<AppendResult | undefined> {
    const receipts: AppendResult[] = [];
    const condition = tail && { expected_generation: tail.generation, expected_seq: tail.seq };
    await appendWhole(this.options, ref, events, condition, async (part, expected) => {
      const receipt = await append(this.options, ref, part, expected);
      // A thread that was forgotten and begun again can have come just as far.
      if (tail && receipt.session_id !== tail.sessionId)
        throw new HistoryError(ref, 'changed', 'it was deleted while it was being written');
      receipts.push(receipt);
      return receipt;
    });
    return receipts.length === 1 ? receipts[0] : undefined;
  }
}

/** An append has one token, and `getToken` may give each caller that of another principal. */
async function mayJoin({ state, startsAfresh, token }: Waiting, leadingToken: string): Promise<boolean> {
  return state === 'waiting' && !startsAfresh && (await token.catch(() => undefined)) === leadingToken;
}
