import { once } from 'node:events';
import type { PageInfo } from '#client';
import { printProgress } from '../output';

const EXIT_NOT_RETAINED = 3;

export async function printLines(lines: string[]): Promise<void> {
  if (lines.length > 0) await print(`${lines.join('\n')}\n`);
}

/** Waits for a slow reader, so that a long session is never held in memory. Without a reader, the command ends. */
export async function print(text: string): Promise<void> {
  if (process.stdout.write(text)) return;
  await once(process.stdout, 'drain').catch(() => process.exit());
}

/** Stored text is not trusted with the terminal: control characters are shown as escapes. */
export function printable(text: string): string {
  return text.replace(/\p{Cc}/gu, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

export function warn(message: string): void {
  printProgress(`sessionlog: warning: ${printable(message)}`);
}

/** Says what is missing, if anything, and makes that the exit code. */
export function warnUnlessRetained(ref: string, page: Pick<PageInfo, 'availability' | 'reason' | 'missing'>): void {
  const { availability, reason, missing } = page;
  if (availability === 'retained') return;
  const gone = missing ? `: events ${missing.from_seq} to ${missing.to_seq} are gone` : '';
  const what = reason === 'session_not_found' ? ': there is no such session' : gone;
  warn(`"${ref}" is ${availability}${reason ? ` (${reason})` : ''}${what}`);
  process.exitCode = EXIT_NOT_RETAINED;
}
