import { hash } from 'node:crypto';

/** Choices that a seed repeats. */
export class Random {
  private draws = 0;

  constructor(private readonly seed: number) {}

  /** Both bounds are included. */
  int(least: number, most: number): number {
    return least + Math.floor(this.fraction() * (most - least + 1));
  }

  chance(probability: number): boolean {
    return this.fraction() < probability;
  }

  pick<T>(items: readonly T[]): T {
    return items[this.int(0, items.length - 1)];
  }

  weighted<Name extends string>(weights: Record<Name, number>): Name {
    return this.pick(Object.entries<number>(weights).flatMap(([name, weight]) => Array(weight).fill(name)));
  }

  shuffle<T>(items: readonly T[]): T[] {
    const rest = [...items];
    return items.map(() => rest.splice(this.int(0, rest.length - 1), 1)[0]);
  }

  /** A source of its own, whose choices do not depend on when others draw theirs. */
  fork(): Random {
    return new Random(this.fraction());
  }

  private fraction(): number {
    return Number.parseInt(hash('sha1', `${this.seed} ${this.draws++}`).slice(0, 12), 16) / 2 ** 48;
  }
}
