import { statSync } from 'node:fs';
import { InvalidArgumentError } from 'commander';
import { isName, isRef, isTag } from '#domain';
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

/** An empty name, as from an unset shell variable, would stand for the working folder. */
export const parseFolder = checked((path) => path !== '' && canBeFolder(path), 'name a folder');

export const parseWholeNumber = (least: number, most?: number) => (text: string) => {
  const value = Number(text);
  if (/^\d{1,15}$/.test(text) && value >= least && value <= (most ?? Infinity)) return value;
  throw new InvalidArgumentError(`It must be a whole number from ${least} ${most ? `to ${most}` : 'up'}.`);
};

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
