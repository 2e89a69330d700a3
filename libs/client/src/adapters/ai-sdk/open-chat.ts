import type { UIMessage, UIMessageChunk } from 'ai';
import { isSessionlogError } from '../../errors';
import type { LeasedRun } from '../../with-lease';
import { unchangedSince, wholeMirror, type Mirror } from '../shared/mirror';
import { settingsOf } from '../shared/options';
import type { RawNewEvent } from '../shared/parts';
import { append, retryOnConflict } from '../shared/writing';
import { Assembly, closed, isBlank } from './assemble';
import { busy } from './chat-error';
import { EVENT, storeEvent, type ChatPlace, type MessageState } from './chat-log';
import { messageEvent, Transcript, type OpenAnswer } from './transcript';

const DEFAULT_LEASE_SECONDS = 15;

export interface OpenChat {
  mirror: Mirror;
  transcript: Transcript;
  /** The lease of the answer that is being written. */
  answering?: { epoch: number };
}

/** Reads a chat. If the server that was answering has died, it first stores what that one had written. */
export function openChat(place: ChatPlace, run?: LeasedRun): Promise<OpenChat> {
  const read = async () => {
    const mirror = await wholeMirror(place, place.ref);
    return { mirror, transcript: await Transcript.of(place.ref, mirror.events) };
  };
  return retryOnConflict(async () => {
    const chat = await read();
    const { open, entries } = chat.transcript;
    if (!open) return chat;
    try {
      const left = await draftOf(place, open);
      if (!(left instanceof Assembly)) return { ...chat, answering: left };

      const last = entries.at(-1);
      const id = left.messageId ?? (last?.message.role === 'assistant' ? last.message.id : open.holder);
      const wasRemoved = last?.message.id === id && last.state === 'removed';
      const message = wasRemoved ? undefined : closed(await left.message(id, last?.message));
      const event = lastEventOf(open.holder, message, 'interrupted');
      if (run) await run.append(event, { durability: place.durability });
      else await append(place, place.ref, [event], await unchangedSince(place, chat.mirror));
    } catch (error) {
      // The chat opens without that answer: for a share's token, at the quota, or while the next writer stores it.
      if (run || !isSessionlogError(error) || error.retryable || error.code === 'SEQ_CONFLICT') throw error;
    }
    return read();
  });
}

/** What ends an answer in the log. */
export function lastEventOf(holder: string, message: UIMessage | undefined, state?: MessageState): RawNewEvent {
  return message && !message.parts.every(isBlank) ? messageEvent(message, state) : storeEvent(EVENT.end, holder);
}

/** The lease, while it is held. After that, the chunks that its draft still has. */
async function draftOf(place: ChatPlace, { holder, epoch }: OpenAnswer): Promise<{ epoch: number } | Assembly> {
  const { client, ref, principal } = place;
  const answer = new Assembly();
  for (let from_index = 0; ;) {
    const draft = await client.readDraft(ref, { epoch, from_index, principal }).catch((error: unknown) => {
      if (!isSessionlogError(error, 'NOT_FOUND')) throw error;
    });
    if (!draft || (epoch === undefined && draft.holder !== holder)) return answer;
    if (draft.state === 'open') return { epoch: draft.epoch };
    for (const chunk of draft.chunks) answer.add(chunk as UIMessageChunk);
    if (!draft.has_more) return answer;
    from_index = draft.first_index + draft.chunks.length;
  }
}

export interface HeldChat extends OpenChat {
  run: LeasedRun;
  holder: string;
}

/** Runs `work` as the chat's only writer, or throws that the chat is busy. */
export async function holdChat<Result>(place: ChatPlace, work: (chat: HeldChat) => Promise<Result>): Promise<Result> {
  const { client, ref, principal, leaseSeconds: ttl_seconds = DEFAULT_LEASE_SECONDS } = place;
  const holder = crypto.randomUUID();
  // Exclusive, or a reader that stores a dead server's answer would end this lease.
  const lease = { holder, exclusive: true, ttl_seconds, create: settingsOf(place), principal };
  try {
    return await client.withLease(ref, lease, async (run) => work({ ...(await openChat(place, run)), run, holder }));
  } catch (error) {
    throw isSessionlogError(error, 'LEASE_HELD') ? busy() : error;
  }
}
