import { ok, strictEqual } from 'node:assert';
import { newSessions } from './events.mjs';

export const SESSION_MESSAGES = 250;
const VOCABULARY = 50_000;

/** By rank: the most common word is at 1. */
const WORDS = Array.from({ length: VOCABULARY }, (_, rank) => `w${rank.toString(36)}x`);

const allOf = (...ranks) => ({
  q: ranks.map((rank) => WORDS[rank]).join(' '),
  matches: (message) => ranks.every((rank) => message.includes(rank)),
});
const phrase = (first, second) => ({
  q: `"${WORDS[first]} ${WORDS[second]}"`,
  matches: (message) => message.some((rank, at) => rank === first && message[at + 1] === second),
});
const prefix = (start) => ({
  q: `${start}*`,
  matches: (message) => message.some((rank) => WORDS[rank].startsWith(start)),
});

/** For `n` under 100. The first four are in about 85%, 2%, 0.3% and 0.01% of the messages of 30 words. */
export const QUERIES = {
  common: () => allOf(1),
  middling: (n) => allOf(100 + n),
  uncommon: (n) => allOf(1000 + n),
  rare: (n) => allOf(30_000 + n),
  two_words: (n) => allOf(1, 100 + n),
  phrase: (n) => phrase(1, 10 + n),
  prefix: (n) => prefix(WORDS[2000 + 36 * n].slice(0, -2)),
};

/** Messages whose words follow Zipf's law, as in a natural language. It keeps their ranks, to check a search's hits. */
export class Corpus {
  constructor(messages, wordsEach) {
    let seed = 1;
    const rank = () => VOCABULARY ** ((seed = (seed * 48_271) % 2_147_483_647) / 2_147_483_647);
    this.wordsEach = wordsEach;
    this.sessions = newSessions(messages / SESSION_MESSAGES);
    this.ranks = new Map(
      this.sessions.map(({ name }) => [name, new Uint16Array(SESSION_MESSAGES * wordsEach).map(rank)]),
    );
  }

  message(ref, seq) {
    return this.ranks.get(ref).subarray((seq - 1) * this.wordsEach, seq * this.wordsEach);
  }

  text(ref, seq) {
    return Array.from(this.message(ref, seq), (rank) => WORDS[rank]).join(' ');
  }

  checkHits({ q, matches }, hits) {
    for (const { ref, seq } of hits) ok(matches(this.message(ref, seq)), `${q} is not in message ${seq} of ${ref}.`);
  }

  /** No hit is missing, unless the page is full. It may read every message, so it is for a few queries only. */
  checkCount({ q, matches }, hits, sessions, limit) {
    let count = 0;
    for (const { name } of sessions) {
      for (let seq = 1; seq <= SESSION_MESSAGES && count < limit; seq++) if (matches(this.message(name, seq))) count++;
    }
    strictEqual(hits.length, count, `${q} had ${hits.length} hits in place of ${count}.`);
  }
}
