import type { Phrase } from './query';
import { type Word, wordsOf } from './words';

const SNIPPET_CHARS = 240;
const CHARS_BEFORE = 60;

type Span = [start: number, end: number];

/** The text around the first match, with the matches in it. Null unless every phrase occurs. */
export function snippetOf(text: string, phrases: readonly Phrase[]): { snippet: string; matches: Span[] } | null {
  const words = wordsOf(text);
  const found = phrases.map((phrase) => spansOf(phrase, words));
  const spans = merged(found.flat());
  const [first] = spans;
  if (!first || found.some((each) => each.length === 0)) return null;

  const earliest = Math.min(first[0] - CHARS_BEFORE, text.length - SNIPPET_CHARS);
  const from = earliest <= 0 ? 0 : (words.find(({ start }) => start >= earliest)?.start ?? first[0]);
  const latest = from + SNIPPET_CHARS;
  const wordEnd = words.findLast(({ end }) => end <= latest)?.end ?? 0;
  const to = latest >= text.length ? text.length : wordEnd > first[0] ? wordEnd : latest;
  return {
    // Only a word that is longer than the snippet is cut, perhaps within a character.
    snippet: text.slice(from, to).toWellFormed(),
    matches: spans.filter(([start]) => start < to).map(([start, end]) => [start - from, Math.min(end, to) - from]),
  };
}

function spansOf(phrase: Phrase, words: readonly Word[]): Span[] {
  const spans: Span[] = [];
  words.forEach(({ start }, at) => {
    const occurs = phrase.every(({ folded, prefix }, index) => {
      const word = words[at + index]?.folded;
      return prefix ? word?.startsWith(folded) : word === folded;
    });
    if (occurs) spans.push([start, words[at + phrase.length - 1]?.end ?? start]);
  });
  return spans;
}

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
