import type { DraftFrame } from '#client';
import type { Part } from './parts';
import { joined, piecesOf, type Piece } from './pieces';

/** What the run that is under way has produced so far. */
export interface LiveDraft {
  epoch: number;
  parts: Piece[];
  /** The JSON of the latest chunk, for a draft in a format that is not known here. */
  latest: string;
}

export function withChunks(draft: LiveDraft | null, { epoch, first_index, chunks, raw }: DraftFrame): LiveDraft {
  const earlier = draft?.epoch === epoch && first_index > 0 ? draft.parts : [];
  const pieces = chunks.flatMap((chunk) => piecesOf(chunk));
  return { epoch, parts: joined(earlier, pieces), latest: raw?.at(-1) ?? '' };
}

/** What is left of a piece after a stored part, or undefined if that is not what it became. */
function restAfter(piece: Piece, stored: Part): string | undefined {
  if (piece.kind !== stored.kind) return undefined;
  if (piece.kind === 'call' && stored.kind === 'call')
    return piece.callId === stored.callId || piece.name === stored.name ? '' : undefined;
  const [drafted, whole] = [piece.text.trimStart(), stored.text.trim()];
  // A message can arrive before its last chunks.
  if (whole === '' || !(drafted.startsWith(whole) || whole.startsWith(drafted))) return undefined;
  return drafted.slice(whole.length).trimStart();
}

/** A run's draft keeps what the run has since appended, which must not be shown twice. */
export function notYetStored(drafted: readonly Piece[], stored: readonly Part[]): readonly Piece[] {
  let pieces = drafted;
  for (const part of stored) {
    const index = pieces.findIndex((piece) => restAfter(piece, part) !== undefined);
    const piece = pieces[index];
    if (!piece) continue;
    const text = restAfter(piece, part);
    pieces = [...(text ? [{ ...piece, text }] : []), ...pieces.slice(index + 1)];
  }
  return pieces;
}
