import { isSessionlogError } from '../../errors';

interface Queue {
  tail: Promise<unknown>;
  /** The latest outage that a task has met. */
  outage?: { error: unknown };
}

/**
 * Runs the tasks of each key one at a time, in the order of the calls. Those that are waiting when one meets an outage
 * fail with it: if each sat out its own retries, the last would seem to hang.
 */
export class Serial {
  private readonly queues = new Map<string, Queue>();

  run<Result>(key: string, task: () => Promise<Result>): Promise<Result> {
    const queue = this.queues.get(key) ?? { tail: Promise.resolve() };
    const before = queue.outage;
    const result = queue.tail.then(async () => {
      if (queue.outage !== before) throw queue.outage?.error;
      try {
        return await task();
      } catch (error) {
        if (isSessionlogError(error, 'UNAVAILABLE')) queue.outage = { error };
        throw error;
      }
    });
    const forget = () => queue.tail === tail && this.queues.delete(key);
    const tail: Promise<unknown> = result.then(forget, forget);
    queue.tail = tail;
    this.queues.set(key, queue);
    return result;
  }
}
