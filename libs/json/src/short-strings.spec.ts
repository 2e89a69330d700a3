import { decodeText } from './short-strings';

it('never mistakes a string for another that shares its slot', () => {
  const texts = ['type', 'tape', 'type', 'té', 'tÃ©', 'té', '', 'x'.repeat(25)];
  const decoded = texts.map((text) => decodeText(Buffer.from(`"${text}"`), 1, Buffer.byteLength(text) + 1));
  expect(decoded).toEqual(texts);
});
