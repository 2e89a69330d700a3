import fc from 'fast-check';
import { parseQuery } from './query';
import { snippetOf } from './snippet';

function marked(text: string, q: string) {
  const found = snippetOf(text, parseQuery(q));
  return found && found.matches.map(([start, end]) => found.snippet.slice(start, end));
}

it.each([
  ['Cafe\u0301 or CAFÉ', 'cafe', ['Cafe\u0301', 'CAFÉ']],
  ['😀 one, two; one', '"one two"', ['one, two']],
  ['prefix pre', 'prefi*', ['prefix']],
  ['東京都の天気', '京都 天気', ['京都', '天気']],
  ['ﾃﾞｰﾀとＡＢＣ', 'データ abc', ['ﾃﾞｰﾀ', 'ＡＢＣ']],
  ['\u001b[1;31mERROR\u001b[0m', 'error', ['ERROR']],
  ['м\u02bcята', "м'ята", ['м', 'ята']],
  ['Donau\u00addampf می\u200cروم', 'donaudampf میروم', ['Donau\u00addampf', 'می\u200cروم']],
  ['two one', '"one two"', null],
  ['one', 'one two', null],
])('in %j, marks %j', (text, q, matches) => {
  expect(marked(text, q)).toEqual(matches);
});

it('cuts a long text at words, around the first match', () => {
  const { snippet = '' } =
    snippetOf(`${'before '.repeat(100)}needle${' after'.repeat(100)}`, parseQuery('needle')) ?? {};
  expect(snippet).toMatch(/^(before )+needle( after)+$/);
  expect(snippet.length).toBeLessThanOrEqual(240);
});

it('finds any text that has words by those words', () => {
  fc.assert(
    fc.property(fc.string({ unit: 'grapheme', maxLength: 30 }), (text) => {
      fc.pre(parseQuery(text).length > 0);
      expect(marked(text, text)).not.toBeNull();
    }),
    { seed: 1, numRuns: 2000 },
  );
});
