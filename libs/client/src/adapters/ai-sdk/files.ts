import { bytesToHex } from '@noble/hashes/utils.js';
import type { UIMessage } from 'ai';
import { fromBase64, toBase64 } from '../shared/encoding';
import { ChatError } from './chat-error';
import type { ChatPlace } from './chat-log';

/** In the log and in drafts, a file's URL is this and the id of its blob. */
const STORED = 'sessionlog-blob:';
const BASE64_URL = /^data:[^,]*;base64,/;
const MEDIA_TYPE = /^[\w.+-]{1,100}\/[\w.+-]{1,100}$/;
/** An event names no more. A message's further files stay in its data. */
const BLOBS_PER_MESSAGE = 100;

interface File {
  url: string;
  mediaType: string;
}

/** A part or a chunk. Version 7 of the AI SDK also has `reasoning-file`. */
export function isFile<Item extends { type: string }>(item: Item): item is Item & File {
  return item.type === 'file' || item.type === 'reasoning-file';
}

function blobOf(item: { type: string }): string | undefined {
  return isFile(item) && item.url.startsWith(STORED) ? item.url.slice(STORED.length) : undefined;
}

export function blobsOf({ parts }: UIMessage): string[] {
  return [...new Set(parts.flatMap((part) => blobOf(part) ?? []))];
}

const contentTypeOf = ({ mediaType }: File) => (MEDIA_TYPE.test(mediaType) ? mediaType : 'application/octet-stream');

const isBase64 = (text: string) => text.length % 4 === 0 && !/[^A-Za-z0-9+/]/.test(text.replace(/==?$/, ''));

/** Moves a chat's files into its blobs. */
export class Uploads {
  private readonly blobs: Set<string>;
  private readonly blobAt: Map<string | undefined, string>;

  /** `stored` are the chat's messages, whose files need no second upload. */
  constructor(
    private readonly place: ChatPlace,
    stored: readonly UIMessage[],
  ) {
    const { chatId, fileUrl } = place;
    this.blobs = new Set(stored.flatMap(blobsOf));
    this.blobAt = new Map([...this.blobs].map((fileId) => [fileUrl?.({ chatId, fileId }), fileId]));
  }

  /** Whether the URL holds a file, or is that of one of the chat's. */
  knows(url: string): boolean {
    return this.blobAt.has(url) || (BASE64_URL.test(url) && isBase64(url.replace(BASE64_URL, '')));
  }

  async message(message: UIMessage): Promise<UIMessage> {
    const named = new Set<string>();
    const parts = [];
    for (const part of message.parts) parts.push(await this.item(part, named));
    return { ...message, parts };
  }

  /** A part or a chunk as it is stored. `named` gathers the blobs of its message. */
  async item<Item extends { type: string }>(item: Item, named: Set<string>, signal?: AbortSignal): Promise<Item> {
    if (!isFile(item) || named.size === BLOBS_PER_MESSAGE) return item;
    const id = this.blobAt.get(item.url) ?? (BASE64_URL.test(item.url) ? await this.upload(item, signal) : undefined);
    if (id === undefined) return item;
    named.add(id);
    return { ...item, url: STORED + id };
  }

  private async upload(file: File, signal?: AbortSignal): Promise<string> {
    const { client, ref, principal } = this.place;
    const bytes = bytesOf(file);
    const id = bytesToHex(new Uint8Array(await crypto.subtle.digest('SHA-256', bytes as BufferSource)));
    if (!this.blobs.has(id))
      await client.uploadBlob(ref, bytes, { content_type: contentTypeOf(file), principal, signal });
    this.blobs.add(id);
    return id;
  }
}

function bytesOf({ url }: File): Uint8Array {
  try {
    return fromBase64(url.replace(BASE64_URL, ''));
  } catch (cause) {
    throw new ChatError('invalid', 'A file is not valid base64.', { cause });
  }
}

/** A stored part or chunk, with a URL that a page can use. */
export async function withFileUrl<Item extends { type: string }>(place: ChatPlace, item: Item): Promise<Item> {
  const { client, ref, principal, chatId, fileUrl } = place;
  const fileId = blobOf(item);
  if (fileId === undefined || !isFile(item)) return item;
  if (fileUrl) return { ...item, url: fileUrl({ chatId, fileId }) };
  const bytes = await client.readBlob(ref, fileId, { principal });
  return { ...item, url: `data:${contentTypeOf(item)};base64,${toBase64(bytes)}` };
}

export async function withFileUrls(place: ChatPlace, messages: readonly UIMessage[]): Promise<UIMessage[]> {
  const loaded = [];
  for (const message of messages) {
    loaded.push({ ...message, parts: await Promise.all(message.parts.map((part) => withFileUrl(place, part))) });
  }
  return loaded;
}

/** An `<img>` shows it, and no browser runs it as a page of the application's origin. */
export async function fileResponse({ client, ref, principal }: ChatPlace, fileId: string): Promise<Response> {
  const { body, bytes, content_type } = await client.downloadBlob(ref, fileId, { principal });
  const headers = {
    'content-type': content_type,
    'content-length': String(bytes),
    'content-disposition': 'attachment',
    'content-security-policy': "sandbox; default-src 'none'",
    'x-content-type-options': 'nosniff',
    'cache-control': 'no-store',
  };
  return new Response(body, { headers });
}
