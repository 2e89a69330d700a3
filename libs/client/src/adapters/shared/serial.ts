/** Runs the tasks of each key one at a time, in the order of the calls. */
export class Serial {
  private readonly tails = new Map<string, Promise<unknown>>();

  run<Result>(key: string, task: () => Promise<Result>): Promise<Result> {
    const result = (this.tails.get(key) ?? Promise.resolve()).then(task);
    const forget = () => this.tails.get(key) === tail && this.tails.delete(key);
    const tail: Promise<unknown> = result.then(forget, forget);
    this.tails.set(key, tail);
    return result;
  }
}
