import { createHash } from 'node:crypto';
import { resolve } from 'node:path';
import type { SessionlogClient } from '#client';
import { isRef, limits } from '#domain';
import { keyOf, LineError, readTranscript, type Transcript } from '#transcripts';
import type { Comparison } from './compare';

export interface Placement extends Comparison {
  /** With the ref of the session that it belongs in. */
  transcript: Transcript;
  /** The session that this run found to hold another conversation, and the line at which the two part. */
  turnedFrom?: { ref: string; line: number };
}

const DIGEST_CHARS = 8;
const FILE_LABEL = 'import.file';

/** A ref that comes from a file's name does not say which conversation the session holds, so a label says which file. */
export function labelsOf({ format, path }: Transcript): Record<string, string> {
  if (format !== 'jsonl' && format !== 'json') return {};
  return { [FILE_LABEL]: createHash('sha256').update(resolve(path)).digest('hex').slice(0, DIGEST_CHARS) };
}

/**
 * Finds the session that a transcript belongs in. Where its ref holds another conversation, that is `REF~DIGEST`, with a
 * digest of its lines through the first that differs. So it is found again when the file has grown, or has been moved.
 */
export class Placer {
  constructor(
    private readonly client: SessionlogClient,
    private readonly compare: (transcript: Transcript) => Promise<Comparison>,
  ) {}

  async place(transcript: Transcript): Promise<Placement> {
    const former = await this.asFormerly(transcript.former);
    if (former && isThere(former)) return former;
    const placement = await this.byContent(transcript);
    if (former && mayHaveHeld(former) && !isKnown(placement, former)) {
      throw new Error(
        `session "${former.transcript.ref}" was erased or redacted, and release 0.1.0 may have made it from this file. ` +
          'If it did not, give --ref, or erase that session with forget=true',
      );
    }
    return placement;
  }

  /** For `--ref`, which leaves no choice. */
  async placeAt(ref: string, transcript: Transcript): Promise<Placement> {
    const former = await this.asFormerly(transcript.former && { ...transcript.former, ref });
    const placement = former && isThere(former) ? former : await this.tryAt(ref, transcript);
    if (!placement.differing) return placement;
    const { number, seq } = placement.differing;
    throw new LineError(number, `the line differs from event ${seq} of session "${ref}". Give another --ref`);
  }

  /** What release 0.1.0 imported stays where it is. */
  private async asFormerly(former: Transcript | undefined): Promise<Placement | undefined> {
    return former && isRef(former.ref) ? { ...(await this.compare(former)), transcript: former } : undefined;
  }

  private async byContent(transcript: Transcript): Promise<Placement> {
    let { ref, seq } = await this.earlierPlace(transcript);
    let turnedFrom: Placement['turnedFrom'];
    for (;;) {
      const placement = await this.tryAt(ref, transcript);
      const differing = placement.differing ?? (seq === 0 ? await this.unrelated(placement) : undefined);
      if (!differing) return { ...placement, turnedFrom };
      if (differing.seq <= seq)
        throw new LineError(differing.number, `the line differs from event ${differing.seq} of session "${ref}"`);
      if (await this.mayUndoRedaction(placement)) {
        throw new Error(
          `it may be a changed or moved copy of session "${ref}", and a new session would bring back what was redacted ` +
            'there. To store it all the same, give --ref',
        );
      }
      turnedFrom = { ref, line: differing.number };
      for await ({ ref, seq } of refsApart(transcript)) if (seq === differing.seq) break;
    }
  }

  /** The session that it was set apart in, even if the one that it differed from has gone since. */
  private async earlierPlace(transcript: Transcript): Promise<{ ref: string; seq: number }> {
    const taken = new Set<string>();
    let page;
    do {
      const query = { prefix: prefixApart(transcript), limit: limits.pageItems };
      page = await this.client.listSessions({ ...query, after: page?.next_cursor });
      for (const { ref } of page.sessions) taken.add(ref);
    } while (page.has_more);

    let place = { ref: transcript.ref, seq: 0 };
    if (taken.size > 0) for await (const apart of refsApart(transcript)) if (taken.has(apart.ref)) place = apart;
    return place;
  }

  /** Where the last old line cannot be compared, a session that was made from another file is not continued. */
  private async unrelated({ transcript, lastMatchedSeq, lastSeq }: Placement): Promise<Comparison['differing']> {
    if (lastMatchedSeq === Math.min(lastSeq, transcript.lines) || !(await this.isOfAnotherFile(transcript)))
      return undefined;
    // All its lines go into the digest, since the other may begin with the same ones.
    return { seq: transcript.lines, number: 1 };
  }

  /** Only another file with other lines is sure not to be the one whose lines were redacted. */
  private async mayUndoRedaction({ transcript, session, differing }: Placement): Promise<boolean> {
    if (!session?.redactions) return false;
    return !differing || !(await this.isOfAnotherFile(transcript));
  }

  private async isOfAnotherFile(transcript: Transcript): Promise<boolean> {
    const own = labelsOf(transcript)[FILE_LABEL];
    return own !== undefined && ((await this.client.getSession(transcript.ref)).labels[FILE_LABEL] ?? own) !== own;
  }

  private async tryAt(ref: string, transcript: Transcript): Promise<Placement> {
    const placed = { ...transcript, ref };
    const comparison = await this.compare(placed);
    if (comparison.session?.erased)
      throw new Error(`session "${ref}" was erased. Give another --ref, or free this one by erasing with forget=true`);
    return { ...comparison, transcript: placed };
  }
}

function isThere({ transcript, differing, lastMatchedSeq }: Placement): boolean {
  return !differing && lastMatchedSeq >= (transcript.ownFromSeq ?? 1);
}

/** Whether its lines were removed on purpose, so that none is left to say which file they came from. */
function mayHaveHeld({ transcript, session, differing, matched, lastSeq }: Placement): boolean {
  if (!session) return false;
  // The child of an erased parent is refused as such.
  if (session.erased) return transcript.ref !== transcript.parent;
  return session.redactions > 0 && !differing && matched === 0 && lastSeq <= transcript.lines;
}

/** Whether the transcript has a session that does not depend on what the former one held. */
function isKnown({ transcript, lastSeq, matched }: Placement, former: Placement): boolean {
  return matched > 0 || (lastSeq > 0 && transcript.ref !== former.transcript.ref);
}

function prefixApart({ ref }: Transcript): string {
  return `${[...ref].slice(0, limits.nameCodePoints - DIGEST_CHARS - 1).join('')}~`;
}

/** For each line, the ref of a conversation that parts from another there. */
async function* refsApart(transcript: Transcript): AsyncGenerator<{ ref: string; seq: number }> {
  const [prefix, hash] = [prefixApart(transcript), createHash('sha256')];
  for await (const { seq, text } of readTranscript(transcript)) {
    hash.update(`${keyOf(transcript, text)}\n`);
    yield { ref: prefix + hash.copy().digest('hex').slice(0, DIGEST_CHARS), seq };
  }
}
