/** A word as the index has it, and where it stands in its text. */
export interface Word {
  readonly folded: string;
  readonly start: number;
  readonly end: number;
  /** A character of a script without spaces. `folded` then has the next one too, unless this one ends its run. */
  readonly unspaced: false | 'within' | 'last';
}

/** Longer words are compared by their beginning. */
const WORD_CHARS = 100;

const SCRIPTS = ['scx=Han', 'scx=Hira', 'scx=Kana', 'sc=Hang', 'sc=Thai', 'sc=Lao', 'sc=Khmer', 'sc=Mymr', 'sc=Tibt'];
const UNSPACED = `[[${SCRIPTS.map((script) => `\\p{${script}}`).join('')}]&&[\\p{L}\\p{N}]]`;
/** With its marks, which half-width kana and decomposed Hangul write as letters. */
const CHARACTER = `${UNSPACED}[\\p{M}\\uff9e\\uff9f\\u1160-\\u11ff]*`;
/** Unicode takes U+02BC for a letter, and people for an apostrophe. */
const SPACED = `[[\\p{L}\\p{N}]--${UNSPACED}--\\u02bc]`;
/** Marks, soft hyphens and joiners. */
const WITHIN = '\\p{M}\\u00ad\\u200c\\u200d\\u2060';
/** A tool's output has them right before its words. */
const COLOUR_CODE = '\\x1b\\[[0-9;]*[A-Za-z]';
const WORD = new RegExp(`(${COLOUR_CODE})|(${CHARACTER})|${SPACED}[${SPACED}${WITHIN}]*`, 'gv');

export const UNSPACED_RUN = new RegExp(`(?:${CHARACTER})+`, 'gv');

/** Accents, Hebrew and Arabic vowel points, and variation selectors. Other scripts' marks tell words apart. */
const IGNORED =
  /[^\p{L}\p{N}\p{M}]|[\u0300-\u036f]|[\u0591-\u05c7]|[\u064b-\u065f]|[\u1ab0-\u1aff]|[\u1dc0-\u1dff]|\u0640|\u0670|\p{VS}/gu;
/** Unicode does not take these for a letter with an accent. */
const PLAIN: Record<string, string> = { ß: 'ss', æ: 'ae', œ: 'oe', ø: 'o', ł: 'l', đ: 'd', ħ: 'h', ı: 'i', ς: 'σ' };
const NOT_PLAIN = new RegExp(`[${Object.keys(PLAIN).join('')}]`, 'g');

/** Only letters, digits and marks are left, so a word needs no escaping anywhere. */
function fold(word: string): string {
  const start = word.length > WORD_CHARS ? word.slice(0, WORD_CHARS) : word;
  if (/^\w+$/.test(start)) return start.toLowerCase();
  const bare = start.normalize('NFKD').toLowerCase().replace(IGNORED, '');
  return [...bare.replace(NOT_PLAIN, (letter) => PLAIN[letter] ?? letter).normalize('NFC')]
    .slice(0, WORD_CHARS)
    .join('');
}

/**
 * Postgres's parser keeps accents, and takes a Japanese sentence for one word. A dictionary would split the same word
 * differently in a query and in a sentence, so scripts without spaces are indexed by pairs of characters instead.
 */
export function wordsOf(text: string): Word[] {
  const words: Word[] = [];
  for (const { 0: found, 1: colour, 2: character, index: start } of text.matchAll(WORD)) {
    const [folded, before] = [fold(found), words.at(-1)];
    if (!folded || colour) continue;
    if (character && before?.unspaced && before.end === start)
      words[words.length - 1] = { ...before, folded: before.folded + folded, unspaced: 'within' };
    words.push({ folded, start, end: start + found.length, unspaced: character ? 'last' : false });
  }
  return words;
}
