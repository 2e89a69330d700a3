import type { UIMessage } from 'ai';
import { isSessionlogError } from '../../errors';
import { canonicalJson } from '../shared/encoding';
import type { Mirror } from '../shared/mirror';
import { PART, wholeCalls } from '../shared/parts';
import { append, appendWhole } from '../shared/writing';
import { busy, ChatError } from './chat-error';
import { EVENT, storeEvent, type ChatPlace } from './chat-log';
import { Uploads } from './files';
import { holdChat, openChat, type OpenChat } from './open-chat';
import { messageEvent, Transcript, type Entry } from './transcript';

const SEQS_PER_REDACTION = 1_000;

const contentOf = ({ id, role, metadata, parts }: UIMessage) => canonicalJson({ id, role, metadata, parts });

/** Writes the messages from the first that differs on. */
export async function saveMessages(place: ChatPlace, messages: readonly UIMessage[]): Promise<void> {
  const ids = new Set(messages.map(({ id }) => id).filter((id) => typeof id === 'string' && id !== ''));
  if (ids.size < messages.length) throw new ChatError('invalid', 'Each message needs an id of its own.');

  await holdChat(place, async ({ transcript, run }) => {
    const uploads = new Uploads(place, transcript.messages);
    const wanted: Pick<Entry, 'message' | 'state'>[] = [];
    for (const given of messages) {
      const stored = transcript.lastVersionOf(given.id);
      // A copy from before a removal must not bring the message back.
      const message = stored?.state === 'removed' ? stored.message : await uploads.message(given);
      wanted.push(stored && contentOf(stored.message) === contentOf(message) ? stored : { message });
    }

    let kept = 0;
    while (kept < wanted.length && wanted[kept] === transcript.entries[kept]) kept++;
    const dropped = transcript.entries[kept]?.message;
    const events = [
      ...(dropped ? [storeEvent(EVENT.rewind, dropped.id)] : []),
      ...wanted.slice(kept).map(({ message, state }) => messageEvent(message, state)),
    ];
    await appendWhole(place, place.ref, events, {}, (part) => run.append(part, { durability: place.durability }));
  });
}

function entryOf(transcript: Transcript, messageId: string): Entry {
  const entry = transcript.entries[transcript.placeOf(messageId)];
  if (!entry) throw new ChatError('not_found', 'The chat has no such message.');
  return entry;
}

/** Holds the chat meanwhile, since an answer that is being written has the message in memory. */
export async function removeMessage(place: ChatPlace, messageId: string): Promise<void> {
  const chat = await openChat(place);
  entryOf(chat.transcript, messageId);
  if (chat.answering) throw busy();
  try {
    await holdChat(place, (held) => redactVersions(place, held, messageId));
  } catch (error) {
    // A tenant at its quota gets no lease, so no answer can begin either. A removal must work all the same.
    if (!isSessionlogError(error, 'QUOTA_EXCEEDED')) throw error;
    await redactVersions(place, chat, messageId);
  }
}

async function redactVersions(place: ChatPlace, { transcript, mirror }: OpenChat, messageId: string): Promise<void> {
  const { client, ref, principal } = place;
  entryOf(transcript, messageId);
  // These include the copies in a save that broke off, which no transcript has.
  const copies = mirror.stored.filter(({ type, id }) => type === EVENT.message && id === messageId);
  const seqs = [...new Set([...transcript.versionsOf(messageId), ...copies.map(({ seq }) => seq)])];
  for (let from = 0; from < seqs.length; from += SEQS_PER_REDACTION) {
    await client.redact(ref, seqs.slice(from, from + SEQS_PER_REDACTION), { principal });
  }
}

export async function branchChat(place: ChatPlace, to: string, messageId?: string): Promise<void> {
  const { client, ref, principal } = place;
  const { transcript, mirror } = await openChat(place);
  const entry = entryOf(transcript, messageId ?? transcript.entries.at(-1)?.message.id ?? '');
  const through_seq = endOfCall(mirror, entry.seq);
  await client.fork(ref, { to, through_seq, principal });
  if (through_seq === entry.seq) return;

  const copy = await Transcript.of(ref, wholeCalls(mirror.stored.filter(({ seq }) => seq <= through_seq)));
  const surplus = copy.entries[copy.placeOf(entry.message.id) + 1];
  if (surplus) await append(place, to, [storeEvent(EVENT.rewind, surplus.message.id)]);
}

/** A save that took several appends counts only with its last, so a fork must not end within it. */
function endOfCall({ stored }: Mirror, seq: number): number {
  const markers = stored.filter((event) => event.type === PART && event.seq > seq);
  const [call, , , count] = markers[0]?.id?.split(' ') ?? [];
  if (!markers[0] || markers[0].seq - Number(count) > seq) return seq;
  return markers.filter(({ id }) => id?.startsWith(`${call} `)).at(-1)?.seq ?? seq;
}
