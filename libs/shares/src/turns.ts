import { type Holding, NO_HOLDING, Shares } from './shares';

const ADJUST_EVERY_MS = 25;
const CONTESTED_FOR_MS = 10_000;
/** A request takes five to ten rounds of the event loop, and in each waits for the steps of all others. */
const LONGEST_ROUND_MS = 1;
const FEWEST_AT_ONCE = 3;
const FIRST_AT_ONCE = 16;
const MOST_AT_ONCE = 4096;

/** Calls back with the time that one round of the event loop has taken. */
export type TimeRound = (onTimed: (ms: number) => void) => void;

const timeRound: TimeRound = (onTimed) =>
  setImmediate(() => {
    const startedAtMs = performance.now();
    setImmediate(() => onTimed(performance.now() - startedAtMs));
  });

/**
 * Shares a process's time. While it serves several tenants, each gets to have only as many requests in progress as
 * keep the rounds of the event loop short. A flood then waits in its own line, where waiting costs nothing.
 */
export class Turns {
  private readonly shares: Shares;
  private timer: NodeJS.Timeout | undefined;
  private lastTenant: string | undefined;
  private contestedUntilMs = 0;
  private atOnce = FIRST_AT_ONCE;
  private rounds = { count: 0, ms: 0 };
  private timing = false;
  private recent: Holding[] = [];
  private older: Holding[] = [];

  constructor(
    refusal: () => Error,
    private readonly time = timeRound,
  ) {
    this.shares = new Shares({ capacity: Infinity, refusal });
  }

  take(tenant: string, weight: number): Holding | Promise<Holding> {
    if (tenant !== (this.lastTenant ?? tenant)) this.contest();
    this.lastTenant = tenant;
    if (!this.timer) return NO_HOLDING;
    const turn = this.shares.take(tenant, weight);
    return turn instanceof Promise ? turn.then((granted) => this.begin(granted)) : this.begin(turn);
  }

  private contest(): void {
    this.contestedUntilMs = performance.now() + CONTESTED_FOR_MS;
    if (this.timer) return;
    this.timer = setInterval(() => this.adjust(), ADJUST_EVERY_MS).unref();
    this.shares.limitEach((this.atOnce = FIRST_AT_ONCE));
  }

  private begin(turn: Holding): Holding {
    this.recent.push(turn);
    if (this.timing) return turn;
    this.timing = true;
    this.time((ms) => {
      this.rounds = { count: this.rounds.count + 1, ms: this.rounds.ms + ms };
      this.timing = false;
    });
    return turn;
  }

  private adjust(): void {
    const { count, ms } = this.rounds;
    const slow = ms > count * LONGEST_ROUND_MS;
    // It grows only while it is in use, or the next flood would find it wide open.
    const inUse = this.recent.length >= this.atOnce;
    if (slow) this.atOnce = Math.max(FEWEST_AT_ONCE, 0.7 * this.atOnce);
    else if (inUse || this.atOnce < FIRST_AT_ONCE) this.atOnce = Math.min(MOST_AT_ONCE, 1.05 * this.atOnce + 0.5);
    this.rounds = { count: 0, ms: 0 };

    // A request that takes this long is waiting for something else, and keeps no other from its turn.
    const overdue = this.older;
    [this.older, this.recent] = [this.recent, []];
    for (const turn of overdue) turn.release();

    const over = performance.now() >= this.contestedUntilMs;
    this.shares.limitEach(over ? Infinity : this.atOnce);
    if (!over) return;
    clearInterval(this.timer);
    this.timer = undefined;
  }
}
