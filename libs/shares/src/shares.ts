/** Some of a resource, which its tenant has until it is released. */
export interface Holding {
  /** Never fails: it says what is in use already. Past its share, the tenant gets no more. */
  resize(amount: number): void;
  /** Harmless when repeated. */
  release(): void;
}

export interface SharesOptions {
  readonly capacity: number;
  /** `overShare` is false for a tenant that holds nothing, and is refused because others hold it all. */
  readonly refusal: (overShare: boolean) => Error;
  readonly patienceMs?: number;
}

interface Waiter {
  readonly amount: number;
  readonly grant: (holding: Holding) => void;
  readonly timer: NodeJS.Timeout;
}

interface Account {
  readonly tenant: string;
  readonly waiters: Waiter[];
  held: number;
  holdings: number;
}

const PATIENCE_MS = 10_000;

export const NO_HOLDING: Holding = { resize: () => undefined, release: () => undefined };

/**
 * A resource that tenants share, such as a buffer or a pool. None may hold more than it leaves free: the first gets up
 * to half, a second half of the rest, and so on, so that there is always some for one more. Those who wait take turns.
 */
export class Shares {
  private readonly accounts = new Map<string, Account>();
  /** In the order of their next turns. */
  private readonly waiting = new Set<Account>();
  private used = 0;
  private mostEach = Infinity;

  constructor(private readonly options: SharesOptions) {}

  /** Throws the refusal rather than wait. */
  takeNow(tenant: string, amount = 1): Holding {
    const account = this.accountOf(tenant);
    if (this.fits(account, amount)) return this.grant(account, amount);
    this.closeIfIdle(account);
    throw this.options.refusal(account.held > 0);
  }

  /** Waits behind the tenant's earlier takers. It is no promise unless there is a wait. */
  take(tenant: string, amount = 1): Holding | Promise<Holding> {
    const account = this.accountOf(tenant);
    if (account.waiters.length === 0 && this.fits(account, amount)) return this.grant(account, amount);
    return new Promise((grant, reject) => {
      // All wait equally long, so the one that runs out of patience is the first in its line.
      const giveUp = () => {
        account.waiters.shift();
        reject(this.options.refusal(account.held > 0));
        this.serve();
      };
      account.waiters.push({ amount, grant, timer: setTimeout(giveUp, this.options.patienceMs ?? PATIENCE_MS) });
      this.waiting.add(account);
    });
  }

  /** Holds one unit while `work` runs. */
  async run<T>(tenant: string, work: () => Promise<T>): Promise<T> {
    const holding = await this.take(tenant);
    try {
      return await work();
    } finally {
      holding.release();
    }
  }

  /** Holds nothing yet, for a use that can only be measured afterwards. */
  track(tenant: string): Holding {
    return this.grant(this.accountOf(tenant), 0);
  }

  isOverShare(tenant: string): boolean {
    return (this.accounts.get(tenant)?.held ?? 0) > this.options.capacity - this.used;
  }

  /** A further limit for each tenant, whatever is free. */
  limitEach(most: number): void {
    this.mostEach = most;
    this.serve();
  }

  private fits({ held }: Account, amount: number): boolean {
    const free = this.options.capacity - this.used;
    // What is larger than a share would otherwise never get in.
    if (held === 0) return amount <= free || this.used === 0;
    return held + amount <= Math.min(free, this.mostEach);
  }

  private grant(account: Account, granted: number): Holding {
    let amount: number | null = 0;
    const resize = (to: number) => {
      if (amount === null) return;
      const more = to - amount;
      amount = to;
      account.held += more;
      this.used += more;
      if (more < 0 && this.waiting.size > 0) this.serve();
    };
    const release = () => {
      if (amount === null) return;
      resize(0);
      amount = null;
      account.holdings -= 1;
      this.closeIfIdle(account);
    };
    account.holdings += 1;
    resize(granted);
    return { resize, release };
  }

  /** An account that is served goes to the end of the set, where this loop meets it again. */
  private serve(): void {
    for (const account of this.waiting) {
      const [next] = account.waiters;
      if (next && !this.fits(account, next.amount)) continue;
      this.waiting.delete(account);
      if (next) {
        account.waiters.shift();
        clearTimeout(next.timer);
        next.grant(this.grant(account, next.amount));
      }
      if (account.waiters.length > 0) this.waiting.add(account);
      else this.closeIfIdle(account);
    }
  }

  private accountOf(tenant: string): Account {
    let account = this.accounts.get(tenant);
    if (!account) this.accounts.set(tenant, (account = { tenant, waiters: [], held: 0, holdings: 0 }));
    return account;
  }

  private closeIfIdle(account: Account): void {
    if (account.holdings === 0 && account.waiters.length === 0) this.accounts.delete(account.tenant);
  }
}
