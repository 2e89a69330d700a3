import type { Phrase } from './query';
import { type Word, wordsOf } from './words';

const SNIPPET_CHARS = 240;
const CHARS_BEFORE = 60;

type Span = [start: number, end: number];

/** The text around the first match, with the matches in it. Null unless every phrase occurs. */
export function snippetOf(text: string, phrases: readonly Phrase[]): { snippet: string; matches: Span[] } | null {
  const words = wordsOf(text);
  const firsts = phrases.map((phrase) => words.findIndex((_, at) => occurs(phrase, words, at)));
  const first = words[Math.min(...firsts)];
  if (!first) return null;

  const earliest = Math.min(first.start - CHARS_BEFORE, text.length - SNIPPET_CHARS);
  const from = earliest <= 0 ? 0 : (words.find(({ start }) => start >= earliest) ?? first).start;
  const latest = from + SNIPPET_CHARS;
  const wordEnd = words.findLast(({ end }) => end <= latest)?.end ?? 0;
  const to = latest >= text.length ? text.length : wordEnd > first.start ? wordEnd : latest;

  // Only those in the snippet: a text may have 50,000 matches of each phrase.
  const spans: Span[] = [];
  words.forEach(({ start }, at) => {
    if (start < from || start >= to) return;
    for (const { length } of phrases.filter((phrase) => occurs(phrase, words, at)))
      spans.push([start - from, Math.min(words[at + length - 1]?.end ?? to, to) - from]);
  });
  // Only a word that is longer than the snippet is cut, perhaps within a character.
  return { snippet: text.slice(from, to).toWellFormed(), matches: merged(spans) };
}

const occurs = (phrase: Phrase, words: readonly Word[], at: number) =>
  phrase.every(({ folded, prefix }, index) => {
    const word = words[at + index]?.folded;
    return prefix ? word?.startsWith(folded) : word === folded;
  });

/** In order, and with those that overlap or touch as one. */
function merged(spans: Span[]): Span[] {
  const result: Span[] = [];
  for (const [start, end] of spans.sort(([a], [b]) => a - b)) {
    const last = result.at(-1);
    if (last && start <= last[1]) last[1] = Math.max(last[1], end);
    else result.push([start, end]);
  }
  return result;
}
