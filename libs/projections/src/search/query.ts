import { limits } from '#domain';
import { UNSPACED_RUN, type Word, wordsOf } from './words';

export interface Term extends Pick<Word, 'folded' | 'unspaced'> {
  readonly prefix: boolean;
}

/** Terms that must follow each other. Most have only one. */
export type Phrase = readonly Term[];

/** A quote that is never closed reaches to the end. */
const PART = /["“”]([^"“”]*)["“”]?(\*?)|[^"“”]+/g;

const segmenter = new Intl.Segmenter('und', { granularity: 'word' });

/** All of the phrases must occur. There are none in a text without words. */
export function parseQuery(q: string): Phrase[] {
  const phrases: Term[][] = [];
  for (const [part, quoted, star] of q.slice(0, limits.queryChars).matchAll(PART)) {
    if (quoted !== undefined) phrases.push(termsOf(quoted + star));
    else phrases.push(...splitIntoWords(termsOf(part.replace(UNSPACED_RUN, withSpaces))));
  }
  let room: number = limits.queryWords;
  return phrases.flatMap((phrase) => {
    const kept = phrase.slice(0, room);
    room -= kept.length;
    return kept.length > 0 ? [kept] : [];
  });
}

const withSpaces = (run: string) => Array.from(segmenter.segment(run), ({ segment }) => segment).join(' ');

/** The last character of a run may be the first of a pair in the text. */
const termsOf = (text: string): Term[] =>
  wordsOf(text).map(({ folded, unspaced, end }) => ({
    folded,
    unspaced,
    prefix: unspaced === 'last' || text[end] === '*',
  }));

function splitIntoWords(terms: readonly Term[]): Term[][] {
  const words: Term[][] = [];
  terms.forEach((term, index) =>
    terms[index - 1]?.unspaced === 'within' ? words.at(-1)?.push(term) : words.push([term]),
  );
  return words;
}
