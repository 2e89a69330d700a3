// A background worker: it adds up tokens, titles new chats, and keeps a copy that honours every erasure.
import { readFileSync } from 'node:fs';
import { isSessionlogError, SessionlogClient } from 'sessionlog/client';
import { Store } from './store.mjs';

const [connectionFile = '.sessionlog/connection.json', folder = '.sessionlog/example-worker'] = process.argv.slice(2);
// The token needs `feed`, and for the titles `read`, `write` and `delegate`.
const { url, token } = JSON.parse(readFileSync(connectionFile, 'utf8'));
const log = new SessionlogClient({ url, token });
const store = new Store(folder);

function textOf(data) {
  const content = data?.content ?? data;
  return Array.isArray(content)
    ? content.map((part) => textOf(part?.text)).join(' ')
    : typeof content === 'string'
      ? content
      : '';
}

// A change may come twice, so each case gives the same result when it is repeated.
async function handle(change) {
  if (change.kind === 'forgotten') return store.drop(change.session);
  const { principal, ref } = change;
  const copy = store.read(change.session) ?? { principal, ref, title: null, titledFrom: null, events: {} };

  switch (change.kind) {
    case 'event':
      copy.events[change.event.seq] = change.event.data;
      if (change.event.role === 'user' && copy.title === null) await giveTitle(change, copy);
      break;
    case 'run_ended':
      store.bill(change.id, principal, tokensOf(copy, change.run));
      break;
    case 'updated':
      copy.title = change.title;
      break;
    case 'redacted':
      for (const seq of change.seqs) if (seq in copy.events) copy.events[seq] = null;
      if (change.seqs.includes(copy.titledFrom)) await withdrawTitle(change);
      break;
    case 'removed':
      for (const seq in copy.events) if (seq <= change.through_seq) delete copy.events[seq];
      if (change.reason === 'erased') copy.title = null;
      break;
  }
  store.write(change.session, copy);
}

function tokensOf(copy, { first_seq, last_seq }) {
  let tokens = 0;
  for (let seq = first_seq; seq !== null && seq <= last_seq; seq++) tokens += copy.events[seq]?.usage?.tokens ?? 0;
  return tokens;
}

async function giveTitle({ session, principal, ref, event }, copy) {
  // Stands for a model call.
  const words = textOf(event.data).toWellFormed().replaceAll('\0', '').trim().split(/\s+/, 5).join(' ');
  // A title must not bring back words that have just been erased or redacted, nor go to a new session with this ref.
  const [current] = (await log.read(ref, { principal, from_seq: event.seq, limit: 1 }).catch(ifGone))?.events ?? [];
  if (!words || current?.cursor !== event.cursor || current.redacted) return;
  if ((await log.getSession(ref, { principal }).catch(ifGone))?.title !== null) return;
  store.write(session, Object.assign(copy, { titledFrom: event.seq }));
  await log.patchSession(ref, { principal, title: [...words].slice(0, 80).join('') }).catch(ifGone);
}

const withdrawTitle = ({ principal, ref }) => log.patchSession(ref, { principal, title: null }).catch(ifGone);

function ifGone(error) {
  if (!isSessionlogError(error, 'NOT_FOUND') && !isSessionlogError(error, 'DATA_LOSS')) throw error;
}

const stop = new AbortController();
for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => stop.abort());

console.log(`Keeping a copy in ${folder}`);
await log.consume('example-worker', handle, {
  signal: stop.signal,
  ttl_seconds: 3,
  onError: (error) => console.error(`Trying again: ${error.message}`),
  dropCopy: () => store.dropCopies(),
});
