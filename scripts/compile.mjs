import { transformFile } from '@swc/core';
import { chmod, mkdir, readdir, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';

/** Compiles each source file in `groups` to the same path under dist/. Types are checked by `npm run typecheck`. */
export async function compile(groups) {
  const listed = await Promise.all(
    groups.map(async (group) => (await readdir(group, { recursive: true })).map((file) => join(group, file))),
  );
  const sources = listed
    .flat()
    .filter(
      (file) => /^(apps|libs)\/[^/]+\/src\/.*(?<!\.spec|\.d)\.ts$/.test(file) && !file.startsWith('apps/dashboard'),
    );

  await Promise.all(
    sources.map(async (source) => {
      const target = join('dist', source.replace(/\.ts$/, '.js'));
      const { code } = await transformFile(source);
      await mkdir(dirname(target), { recursive: true });
      await writeFile(target, code);
      if (code.startsWith('#!')) await chmod(target, 0o755);
    }),
  );
}
