import type { OwnerAddress } from '#domain';
import type { Writers } from '#log';
import type { Phrase } from './query';
import { wordsOf } from './words';

// Postgres's limits for a tsvector: its last position, the positions of one lexeme, and half of its megabyte.
const LAST_POSITION = 16_383;
const MOST_POSITIONS = 255;
const MOST_BYTES = 512 * 1024;
const ENTRY_BYTES = 8;

/** Each tenant has words of its own in the index, so that one's common words do not slow another's search. */
const lexemeOf = ({ tenantHash }: Writers, folded: string) => `'${tenantHash.slice(0, 4)}${folded}'`;

/** With it, the index narrows a search to one principal. It is no access check. */
const ownerLexeme = (ownerHash: string) => `'@${ownerHash.slice(0, 8)}'`;

/** Of a text with more positions than Postgres keeps. Any with all words of a phrase is found, and its snippet decides. */
const LONG = `'!'`;

/** A `tsvector` as text. Postgres takes it as it is, whatever its locale and dictionaries. */
export function vectorOf(owner: OwnerAddress, text: string): string {
  const positions = new Map<string, number[]>();
  let [position, bytes, long] = [0, 0, false];
  for (const { folded } of wordsOf(text)) {
    position = Math.min(position + 1, LAST_POSITION);
    const earlier = positions.get(folded);
    long ||= position === LAST_POSITION || earlier?.length === MOST_POSITIONS;
    if (earlier && earlier.length < MOST_POSITIONS) earlier.push(position);
    if (!earlier && (bytes += Buffer.byteLength(folded) + ENTRY_BYTES) <= MOST_BYTES) positions.set(folded, [position]);
  }
  let vector = ownerLexeme(owner.ownerHash) + (long ? ` ${LONG}` : '');
  for (const [folded, places] of positions) vector += ` ${lexemeOf(owner, folded)}:${places.join()}`;
  return vector;
}

/** A `tsquery` as text. */
export function queryOf(writers: Writers, phrases: readonly Phrase[]): string {
  const parts = phrases.map((phrase) => {
    // The last pair has the last character already.
    const terms = (phrase.at(-2)?.unspaced === 'within' ? phrase.slice(0, -1) : phrase).map(
      ({ folded, prefix }) => lexemeOf(writers, folded) + (prefix ? ':*' : ''),
    );
    return terms.length > 1 ? `(${terms.join(' <-> ')} | ${[LONG, ...terms].join(' & ')})` : terms.join();
  });
  return [...new Set(parts), ...(writers.ownerHash ? [ownerLexeme(writers.ownerHash)] : [])].join(' & ');
}
