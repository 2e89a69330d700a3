import { assemble, commaSeparated, type FollowAnswer } from '#wire';

type FrameName = 'caught_up' | 'rolled' | 'lease' | 'draft' | 'redacted' | 'changed' | 'problem';

/** How a transport writes frames. They can be joined with nothing between them. */
export interface FrameFormat {
  event(cursor: string, json: Buffer): Buffer;
  named(name: FrameName, json: Buffer): Buffer;
}

export function namedFrame(format: FrameFormat, name: FrameName, data: object): Buffer {
  return format.named(name, Buffer.from(JSON.stringify(data)));
}

export function draftFrame(format: FrameFormat, epoch: number, firstIndex: number, chunks: readonly Buffer[]): Buffer {
  const head = `{"epoch":${epoch},"first_index":${firstIndex},"chunks":[`;
  return format.named('draft', assemble([head, commaSeparated(chunks), ']}']));
}

/** Of a page that replay has read. */
export function pageFrames(format: FrameFormat, { events, redacted }: FollowAnswer, payload: Buffer): Buffer {
  let at = 0;
  const frames = events.flatMap(({ bytes, cursor, rolled }) => {
    const frame = format.event(cursor, payload.subarray(at, (at += bytes)));
    return rolled ? [namedFrame(format, 'rolled', rolled), frame] : frame;
  });
  return Buffer.concat([...redacted.map((seqs) => namedFrame(format, 'redacted', { seqs })), ...frames]);
}
