const { existsSync, readFileSync } = process.getBuiltinModule('node:fs');
const { dirname, join } = process.getBuiltinModule('node:path');

const proseOf = (page) => readFileSync(page, 'utf8').replace(/^ *```.*?^ *```/gms, '');

const anchorsOf = (page) =>
  [...proseOf(page).matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

/** The links of these Markdown pages that lead to no file, or to no heading of it. */
exports.deadLinks = (pages) =>
  pages.flatMap((page) =>
    [...proseOf(page).matchAll(/\]\((?!https?:)(([^)#]*)#?([^)]*))\)/g)]
      .filter(([, , file, anchor]) => {
        const target = file ? join(dirname(page), file) : page;
        return !existsSync(target) || (anchor && !anchorsOf(target).includes(anchor));
      })
      .map(([, link]) => `${page}: ${link}`),
  );
