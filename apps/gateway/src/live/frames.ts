import { assemble, type FollowAnswer } from '#wire';

const LF = 0x0a;
const CR = 0x0d;

/** SSE needs a `data:` field for each line. JSON has line breaks only as white space. */
export function eventFrame(cursor: string, json: Buffer): Buffer {
  const hasLines = json.includes(LF) || json.includes(CR);
  const data = hasLines ? Buffer.from(json.toString('latin1').replace(/\r\n?|\n/g, '\ndata: '), 'latin1') : json;
  return assemble([`id: ${cursor}\ndata: `, data, '\n\n']);
}

export function namedFrame(name: 'caught_up' | 'rolled' | 'lease' | 'problem', data: object): Buffer {
  return Buffer.from(`event: ${name}\ndata: ${JSON.stringify(data)}\n\n`);
}

/** Of a page that replay has read. */
export function framesOf({ events }: FollowAnswer, payload: Buffer): Buffer {
  let at = 0;
  const frames = events.flatMap(({ bytes, cursor, rolled }) => {
    const frame = eventFrame(cursor, payload.subarray(at, (at += bytes)));
    return rolled ? [namedFrame('rolled', rolled), frame] : frame;
  });
  return Buffer.concat(frames);
}
