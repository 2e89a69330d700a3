import type { SessionlogClient } from '#client';
import type { SessionName } from '../session/use-session';
import { imageTypeOf, type Attached } from './files';

/** A larger image is only offered for download. */
const MAX_IMAGE_BYTES = 10_000_000;

export interface FileFacts {
  mediaType?: string;
  bytes?: number;
  /** A `data:` URL, which has no token in it and cannot be opened as a page of this origin. */
  image?: string;
}

function dataUrlOf(content: Blob): Promise<string> {
  const reader = new FileReader();
  return new Promise((resolve, reject) => {
    reader.onload = () => resolve(reader.result as string);
    reader.onerror = () => reject(new Error('The image could not be read.', { cause: reader.error }));
    reader.readAsDataURL(content);
  });
}

const shownAs = (mediaType: string | undefined, bytes: number) =>
  bytes <= MAX_IMAGE_BYTES ? imageTypeOf(mediaType) : undefined;

/** What the event itself says of a file. */
export function statedFacts({ mediaType, source }: Attached): FileFacts {
  if (!('base64' in source)) return { mediaType };
  const bytes = Math.floor((source.base64.replace(/==?$/, '').length * 3) / 4);
  const type = shownAs(mediaType, bytes);
  return { mediaType, bytes, image: type && `data:${type};base64,${source.base64}` };
}

/** Reads on past a blob's first bytes only if it is an image. */
export async function blobFacts(
  api: SessionlogClient,
  { principal, ref }: SessionName,
  id: string,
  signal: AbortSignal,
): Promise<FileFacts> {
  const { body, bytes, content_type: mediaType } = await api.downloadBlob(ref, id, { principal, signal });
  const type = shownAs(mediaType, bytes);
  if (!type) return body.cancel().then(() => ({ mediaType, bytes }));
  return { mediaType, bytes, image: await dataUrlOf(new Blob([await new Response(body).blob()], { type })) };
}

/** Under a type that no browser would open, whatever the file claims to be. */
export async function contentOf(
  api: SessionlogClient,
  { principal, ref }: SessionName,
  source: { blob: string } | { base64: string },
): Promise<Blob> {
  const bytes =
    'blob' in source
      ? await api.readBlob(ref, source.blob, { principal })
      : Uint8Array.from(atob(source.base64), (char) => char.charCodeAt(0));
  return new Blob([bytes as BlobPart], { type: 'application/octet-stream' });
}
