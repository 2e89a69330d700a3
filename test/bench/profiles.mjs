import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

const SHOWN = 20;

/** Set once, by `--profile`. */
export const profiling = { folder: undefined };

/** Writes a V8 CPU profile, and prints where its samples fall. */
export function saveProfile(name, profile) {
  const file = join(profiling.folder, `${name.replaceAll('/', '-')}.cpuprofile`);
  mkdirSync(profiling.folder, { recursive: true });
  writeFileSync(file, JSON.stringify(profile));
  const byPackage = shares(profile, ({ url, functionName }) => packageOf(url) ?? functionName);
  const byFunction = shares(profile, ({ url, functionName, lineNumber }) =>
    url
      ? `${functionName || '(anonymous)'} ${url.replace(/.*\/(node_modules|dist)\//, '')}:${lineNumber + 1}`
      : functionName,
  );
  console.error([file, '  By package:', ...byPackage, '  By function:', ...byFunction].join('\n'));
}

const packageOf = (url) =>
  (/.*node_modules\/((?:@[^/]+\/)?[^/]+)/.exec(url) ?? /\/dist\/(\w+\/[^/]+)/.exec(url) ?? /^(node):/.exec(url))?.[1];

/** The largest shares of self time. */
function shares({ nodes, samples }, keyOf) {
  const keys = new Map(nodes.map(({ id, callFrame }) => [id, keyOf(callFrame)]));
  const counts = new Map();
  for (const id of samples) counts.set(keys.get(id), (counts.get(keys.get(id)) ?? 0) + 1);
  return [...counts]
    .sort(([, a], [, b]) => b - a)
    .slice(0, SHOWN)
    .map(([key, count]) => `${((100 * count) / samples.length).toFixed(1).padStart(8)}% ${key}`);
}
