import { InvalidArgumentError } from 'commander';
import { statSync } from 'node:fs';
import { isName, isRef, isTag } from '#domain';
import { codeOf } from './output';

export const REF_RULE = '1 to 255 characters without control characters, and not "." or ".."';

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

function canBeFolder(path: string): boolean {
  try {
    return statSync(path).isDirectory();
  } catch (error) {
    return codeOf(error) !== 'ENOTDIR';
  }
}
