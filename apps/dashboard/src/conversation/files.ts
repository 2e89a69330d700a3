import { asObject, firstString, type JsonObject } from './json';

/** An image or another file: in one of the session's blobs, in the event itself, or somewhere else. */
export interface Attached {
  name?: string;
  mediaType?: string;
  source: { blob: string } | { base64: string } | { url: string };
}

const FILE_TYPE = /^(image|image_url|input_image|document|file|input_file|reasoning-file|audio)$/;
/** How the AI SDK's adapter names a blob. */
const BLOB_URL = /^sessionlog-blob:([0-9a-f]{64})$/;
const DATA_URL = /^data:([^;,]*)[^,]*;base64,/;
const SCHEME = /^[a-z][a-z0-9+.-]*:/i;
/** Pixels and nothing else. An SVG is a document, with scripts and links. */
const SHOWN_TYPES = new Set(['image/png', 'image/jpeg', 'image/gif', 'image/webp', 'image/avif']);

/** The type under which it may be given to an `<img>`, if any. */
export function imageTypeOf(mediaType = ''): string | undefined {
  const type = mediaType.replace(/;.*/s, '').trim().toLowerCase();
  return SHOWN_TYPES.has(type) ? type : undefined;
}

/** The file in a block of a message, as Anthropic, OpenAI, Gemini, MCP and the AI SDK write one. */
export function fileOf(block: JsonObject): Attached | undefined {
  if (!block.inlineData && !FILE_TYPE.test(firstString(block.type) ?? '')) return undefined;
  const file = { ...block, ...asObject(block.source ?? block.image_url ?? block.file ?? block.inlineData) };
  const name = firstString(file.filename, file.name, file.title);
  const mediaType = firstString(file.mediaType, file.media_type, file.mimeType, file.mime);
  const url = firstString(file.url, file.image_url);
  const content = url ?? firstString(file.data, file.file_data, file.image);
  // Anthropic's plain-text documents have their text in `data`.
  if (content === undefined || file.type === 'text') return undefined;

  const [, blob] = BLOB_URL.exec(content) ?? [];
  if (blob) return { name, mediaType, source: { blob } };
  const [head, inlineType] = DATA_URL.exec(content) ?? [];
  if (head) return { name, mediaType: inlineType || mediaType, source: { base64: content.slice(head.length) } };
  return { name, mediaType, source: url || SCHEME.test(content) ? { url: content } : { base64: content } };
}

/** Adds the event's blobs that no block has named. */
export function withBlobs(files: readonly Attached[], blobs: readonly string[]): Attached[] {
  const named = new Set(files.map(({ source }) => 'blob' in source && source.blob));
  return [...files, ...blobs.filter((blob) => !named.has(blob)).map((blob) => ({ source: { blob } }))];
}
