export const EVENT_BYTES = 400;
/** Stands once in each event and nowhere else, so deliveries can be counted without parsing them. */
export const MARKER = '~';

// Seeded pseudo-words: text that repeats would flatter whatever compresses it.
let seed = 1;
const random = (below) => (seed = (seed * 48_271) % 2_147_483_647) % below;
const words = Array.from({ length: 2000 }, () =>
  Array.from({ length: 2 + random(8) }, () => 'etaoinshrdlucmfwypvbgk'[Math.min(random(22), random(22))]).join(''),
);
const texts = Array.from({ length: 1009 }, () =>
  Array.from({ length: 140 }, () => words[Math.min(random(2000), random(2000))]).join(' '),
);

/** The JSON text of a session's nth event. */
export function eventData(n) {
  const start = `{"n":${n},"text":"${MARKER}`;
  return `${start}${texts[n % texts.length].slice(0, EVENT_BYTES - start.length - 2)}"}`;
}

/** The nth answer of a model, as it streams it: a word at a time. */
export function answerWords(n, count) {
  return Array.from({ length: count }, (_, index) => `${words[(n * 7919 + index * index) % words.length]} `);
}

let sessionsMade = 0;

export function newSessions(count) {
  return Array.from({ length: count }, (_, index) => ({ name: `s${++sessionsMade}`, index, sent: 0 }));
}

export function nextEvents(session, count) {
  return Array.from({ length: count }, () => eventData(++session.sent));
}

/** Every acknowledged event, once and whole. With one writer for each session, also in order. */
export async function checkReadBack(system, client, sessions, { ordered = true } = {}) {
  for (const session of sessions) {
    const found = await system.readAll(client, session);
    if (!ordered) found.sort((a, b) => a.n - b.n);
    const wrong = found.findIndex((data, index) => `{"n":${data.n},"text":"${data.text}"}` !== eventData(index + 1));
    if (found.length !== session.sent || wrong !== -1) {
      throw new Error(
        `${session.name}: ${session.sent} acknowledged, ${found.length} read back, first wrong at ${wrong}`,
      );
    }
  }
}
