import type { FrameFormat } from '#live';
import { assemble } from '#wire';

const LF = 0x0a;
const CR = 0x0d;

/** SSE needs a `data:` field for each line. JSON has line breaks only as white space. */
function frame(firstLine: string, json: Buffer): Buffer {
  const hasLines = json.includes(LF) || json.includes(CR);
  const data = hasLines ? Buffer.from(json.toString('latin1').replace(/\r\n?|\n/g, '\ndata: '), 'latin1') : json;
  return assemble([`${firstLine}\ndata: `, data, '\n\n']);
}

export const sseFrames: FrameFormat = {
  event: (cursor, json) => frame(`id: ${cursor}`, json),
  named: (name, json) => frame(`event: ${name}`, json),
};
