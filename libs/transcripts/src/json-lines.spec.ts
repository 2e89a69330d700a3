import fc from 'fast-check';
import { MAX_LINE_BYTES, readJsonLines, UnfinishedLine } from './json-lines';

async function* inChunks(bytes, size) {
  for (let at = 0; at < bytes.length; at += size) yield bytes.subarray(at, at + size);
}

async function read(input, chunkSize = 65_536) {
  const texts = [];
  for await (const { text } of readJsonLines(inChunks(Buffer.from(input), chunkSize))) texts.push(text);
  return texts;
}

// In UTF-16, U+0A41 next to U+4100 holds the bytes of a line feed at an odd offset.
const LINES = ['{"n":1.10,  "big":2512292042121000001}', '"é😀\u2028\u0a41\u4100\u0a41"', '[]', '[]'];
const clean = `${LINES.join('\n')}\n`;
const utf16 = (text) => Buffer.from(text, 'utf16le');

it.each([
  ['a clean file', clean],
  ['a byte-order mark', `\ufeff${clean}`],
  ['files with byte-order marks, joined', LINES.map((line) => `\ufeff${line}\n`).join('')],
  ['CRLF', clean.replaceAll('\n', '\r\n')],
  ['blank and padded lines', `\n \t\n${LINES.map((line) => `  ${line}\t\n\n`).join('')}`],
  ['no last line break', clean.trimEnd()],
  ['UTF-16LE', utf16(`\ufeff${clean}`)],
  ['UTF-16BE', utf16(`\ufeff${clean}`).swap16()],
  ['UTF-16LE without a mark', utf16(clean)],
  ['UTF-16BE without a mark', utf16(clean).swap16()],
])('reads the same lines from %s, however it is cut into chunks', async (_, input) => {
  for (const size of [1, 2, 3, 7, 1000]) expect(await read(input, size)).toEqual(LINES);
});

it('takes an object cut at any byte for unfinished', async () => {
  await fc.assert(
    fc.asyncProperty(fc.jsonValue({ stringUnit: 'binary', maxDepth: 2 }), fc.boolean(), async (value, wide) => {
      const encode = wide ? utf16 : Buffer.from;
      const bytes = encode(`{}\n${JSON.stringify({ value })}`);
      for (let end = encode('{}\n{').length; end < bytes.length; end++) {
        await expect(read(bytes.subarray(0, end))).rejects.toBeInstanceOf(UnfinishedLine);
      }
    }),
    { seed: 5, numRuns: 40 },
  );
});

it.each([
  ['a cut line that more lines follow', '{}\n\n{"a":\n{}\n', 3, 'whole on one line'],
  ['an indented JSON document', '[\n  {}\n]', 1, 'whole on one line'],
  ['bare carriage returns', '{}\r{}\r', 1, 'bare CR'],
  ['a last line that no ending could mend', '{}\n{"a":1}}', 2, 'not one JSON value'],
  ['two values on a line', '{} {}\n', 1, 'not one JSON value'],
  ['Latin-1', Buffer.from('{}\n"café"\n', 'latin1'), 2, 'not valid UTF-8'],
  ['a stretch of zeros left by a crash', '{}\n{}\n\0\0\0', 3, 'NUL'],
])('names the line of %s', async (_, input, line, message) => {
  const error = await read(input).catch((thrown) => thrown);
  expect(error).not.toBeInstanceOf(UnfinishedLine);
  expect(error).toMatchObject({ line, message: expect.stringContaining(message) });
});

it('allows 128 levels and not 129, counting no bracket inside a string', async () => {
  const nested = (depth) => `${'['.repeat(depth)}"[\\"[{"${']'.repeat(depth)}`;
  expect(await read(nested(128))).toHaveLength(1);
  await expect(read(nested(129))).rejects.toThrow('deeper than 128');
});

it('allows the longest line and not a byte more', async () => {
  const line = (bytes) => `"${'x'.repeat(bytes - 2)}"\r\n`;
  expect(await read(line(MAX_LINE_BYTES))).toHaveLength(1);
  await expect(read(line(MAX_LINE_BYTES + 1))).rejects.toThrow('too large');
});

it('stops reading a line that never ends', async () => {
  async function* endless() {
    for (;;) yield Buffer.alloc(1 << 20, 'x');
  }
  await expect(readJsonLines(endless()).next()).rejects.toMatchObject({ line: 1 });
});
