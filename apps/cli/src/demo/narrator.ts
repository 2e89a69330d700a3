import { isSessionlogError, type Problem } from '#client';
import { isDeepStrictEqual } from 'node:util';
import { printProgress } from '../output';

/** Tells what the demo does, and makes no claim that it has not just compared with the server's answer. */
export class Narrator {
  readonly guarantees: { guarantee: string; checked: string[]; skipped: string[] }[] = [];

  begin(guarantee: string): void {
    this.guarantees.push({ guarantee, checked: [], skipped: [] });
    printProgress(`\n${this.guarantees.length}. ${guarantee}`);
  }

  tell(what: string): void {
    printProgress(`   ${what}`);
  }

  check(claim: string, actual: unknown, expected: unknown): void {
    if (!isDeepStrictEqual(actual, expected)) {
      this.tell(`✗ ${claim}`);
      throw new Error(`A check failed: expected ${JSON.stringify(expected)}, but got ${JSON.stringify(actual)}.`);
    }
    this.guarantees.at(-1)?.checked.push(claim);
    this.tell(`✓ ${claim}`);
  }

  skip(why: string): void {
    this.guarantees.at(-1)?.skipped.push(why);
    this.tell(`- ${why}`);
  }
}

/** The problem that a call is refused with, or undefined if it succeeds. */
export async function refusalOf(call: Promise<unknown>): Promise<Problem | undefined> {
  try {
    await call;
    return undefined;
  } catch (error) {
    if (isSessionlogError(error) && !error.retryable) return error.problem;
    throw error;
  }
}
