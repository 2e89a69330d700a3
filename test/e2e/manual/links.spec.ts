import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { deadLinks } from '../../packages/dead-links.cjs';
import { tempDir } from '../../support';
import { ROOT } from '../../support/manual';

it('the README and the docs link only to files and headings that exist', () => {
  const pagesIn = (folder) =>
    readdirSync(join(ROOT, folder)).flatMap((name) => (name.endsWith('.md') ? join(ROOT, folder, name) : []));
  expect(deadLinks(['.', 'docs', 'docs/guides', 'examples', 'examples/chat'].flatMap(pagesIn))).toEqual([]);

  const page = join(tempDir(), 'page.md');
  writeFileSync(page, '# `up`, at once\n[a](#up-at-once) [b](page.md#down) [c](other.md)');
  expect(deadLinks([page])).toEqual([`${page}: page.md#down`, `${page}: other.md`]);
});
