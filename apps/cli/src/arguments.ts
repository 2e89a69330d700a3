import { statSync } from 'node:fs';
import { InvalidArgumentError } from 'commander';
import { isBlobId, isName, isRef, isTag, limits } from '#domain';
import { codeOf } from './output';

export const REF_RULE = '1 to 255 characters without control characters, and not "." or ".."';

const SECONDS_IN = { '': 1, s: 1, m: 60, h: 3_600, d: 86_400 };
const MAX_TTL_DAYS = 36_500;

const checked = (accepts: (text: string) => boolean, rule: string) => (text: string) => {
  if (!accepts(text)) throw new InvalidArgumentError(`It must ${rule}.`);
  return text;
};

export const parseRef = checked(isRef, `be ${REF_RULE}`);
export const parseName = checked(isName, 'be 1 to 255 characters without control characters');
export const parseTag = checked(isTag, 'be 1 to 255 characters');
export const parseBlobId = checked(isBlobId, "be a blob's SHA-256, as 64 lower-case hex digits");

/** An empty name, as from an unset shell variable, would stand for the working folder. */
export const parseFolder = checked((path) => path !== '' && canBeFolder(path), 'name a folder');

export const parseWholeNumber = (least: number, most?: number) => (text: string) => {
  const value = Number(text);
  if (/^\d{1,15}$/.test(text) && value >= least && value <= (most ?? Infinity)) return value;
  throw new InvalidArgumentError(`It must be a whole number from ${least} ${most ? `to ${most}` : 'up'}.`);
};

/** Gathers arguments such as `3`, `5-9` and `3,4`. */
export function parseSeqs(text: string, earlier: number[] = []): number[] {
  const seqs = [...earlier];
  for (const part of text.split(',')) {
    const [, first, last = first] = /^(\d{1,15})(?:-(\d{1,15}))?$/.exec(part.trim()) ?? [];
    const [from, to] = [Number(first), Number(last)];
    if (!(from >= 1 && to >= from))
      throw new InvalidArgumentError('It must be a seq such as 3, or a range such as 5-9.');
    for (let seq = from; seq <= to; seq++) {
      if (seqs.push(seq) > limits.seqsPerRedaction)
        throw new InvalidArgumentError(`Give at most ${limits.seqsPerRedaction} at a time.`);
    }
  }
  return seqs;
}

/** In seconds. */
export function parseTtl(text: string): number {
  const match = /^(\d+(?:\.\d+)?)([smhd]?)$/.exec(text);
  const seconds = match ? Math.round(Number(match[1]) * SECONDS_IN[match[2] as keyof typeof SECONDS_IN]) : 0;
  if (seconds >= 1 && seconds <= MAX_TTL_DAYS * SECONDS_IN.d) return seconds;
  throw new Error(`--ttl takes a time from 1s to ${MAX_TTL_DAYS}d, such as 90s, 15m or 1h, not "${text}"`);
}

function canBeFolder(path: string): boolean {
  try {
    return statSync(path).isDirectory();
  } catch (error) {
    return codeOf(error) !== 'ENOTDIR';
  }
}
