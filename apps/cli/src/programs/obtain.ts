import { existsSync, readdirSync, realpathSync } from 'node:fs';
import { chmod, mkdir, rm } from 'node:fs/promises';
import { homedir } from 'node:os';
import { delimiter, join, resolve } from 'node:path';
import { writeJsonFile } from '../data-dir/json-file';
import { withLock } from '../data-dir/lock';
import { messageOf, printProgress } from '../output';
import { foldersOf } from './run';
import type { Source } from './sources';

export interface Program {
  path: string;
  version: string;
  /** All the environment that it should run with. */
  env: NodeJS.ProcessEnv;
}

interface Wanted {
  file: string;
  /** As in "nats-server 2.9.10 or later". */
  description: string;
  /** Where packages put it, off the PATH. */
  usualFolders: string[];
  /** Proves that it runs, and gives its version. */
  probe(path: string, env: NodeJS.ProcessEnv): Promise<string>;
  accepts(version: string): boolean;
  /** An installed one that is only acceptable is used if nothing better can be had. */
  prefers(version: string): boolean;
  sources: Source[];
  installCommand: string;
}

const COMPLETE = 'complete.json';

export const compareVersions = (a: string, b: string) => a.localeCompare(b, 'en', { numeric: true });

/** Root's cache is outside its home, because Postgres runs as another user, who must reach it. */
function cacheFolder(): string {
  const { env } = process;
  if (env.SESSIONLOG_CACHE_DIR) return resolve(env.SESSIONLOG_CACHE_DIR);
  if (process.getuid?.() === 0) return '/var/cache/sessionlog';
  return join(env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'sessionlog');
}

/** Expands the one `*` that may stand for a whole path segment or the end of one. */
function expand(pattern: string): string[] {
  const match = /^(.*)\/([^/]*)\*(.*)$/.exec(pattern);
  if (!match) return [pattern];
  const [, parent = '', start = '', rest = ''] = match;
  try {
    return readdirSync(parent)
      .filter((name) => name.startsWith(start))
      .map((name) => join(parent, name) + rest);
  } catch {
    return [];
  }
}

/** Finds a program that is installed or cached, or else downloads it into the cache. */
export async function obtain(wanted: Wanted, signal?: AbortSignal): Promise<Program> {
  const searchPath = process.env.SESSIONLOG_SERVER_PATH;
  const folders = searchPath
    ? foldersOf(searchPath)
    : [...foldersOf(process.env.PATH), ...wanted.usualFolders.flatMap(expand)];
  const installed = newest(await findIn(wanted, folders, { LD_LIBRARY_PATH: process.env.LD_LIBRARY_PATH }));
  if (installed && (searchPath || wanted.prefers(installed.version))) return installed;

  const failures: string[] = [];
  const fetched =
    (await findCached(wanted)) ??
    (await download(wanted, failures, signal).catch((error: unknown) => void failures.push(messageOf(error))));
  signal?.throwIfAborted();
  const best = newest([installed, fetched].filter((program) => program !== undefined));
  if (best) return best;
  throw new Error(
    [
      `Found no ${wanted.description}, and could not download it.`,
      ...failures,
      `Install it, then try again:\n\n  ${wanted.installCommand}\n`,
    ].join('\n'),
  );
}

async function download(wanted: Wanted, failures: string[], signal?: AbortSignal): Promise<Program | undefined> {
  const sources = wanted.sources.filter((source) => source.available);
  if (sources.length === 0) return undefined;
  if (await mkdir(cacheFolder(), { recursive: true })) await chmod(cacheFolder(), 0o755);

  const firstThatWorks = async () => {
    const meanwhile = await findCached(wanted);
    if (meanwhile) return meanwhile;
    for (const source of sources) {
      const prefix = join(cacheFolder(), `${wanted.file}-${source.id}-${Date.now()}`);
      printProgress(`Getting ${wanted.description} from ${source.label}, into ${cacheFolder()}`);
      try {
        await source.unpack(prefix, signal);
        await chmod(prefix, 0o755);
        const program = newest(await findUnpacked(wanted, prefix));
        if (!program) throw new Error('its package is of another version, or does not run here');
        await writeJsonFile(join(prefix, COMPLETE), { version: program.version });
        return program;
      } catch (error) {
        await rm(prefix, { recursive: true, force: true });
        signal?.throwIfAborted();
        failures.push(`From ${source.label}: ${messageOf(error)}`);
      }
    }
    return undefined;
  };
  return withLock(join(cacheFolder(), `${wanted.file}.lock`), firstThatWorks, signal);
}

async function findCached(wanted: Wanted): Promise<Program | undefined> {
  const prefixes = expand(join(cacheFolder(), `${wanted.file}-*`)).filter((at) => existsSync(join(at, COMPLETE)));
  return newest((await Promise.all(prefixes.map((prefix) => findUnpacked(wanted, prefix)))).flat());
}

function findUnpacked(wanted: Wanted, prefix: string): Promise<Program[]> {
  const under = (patterns: string[]) => patterns.flatMap((pattern) => expand(join(prefix, pattern)));
  const libraries = under(['usr/lib/*', 'lib/*']).filter((folder) => /-linux-\w+$/.test(folder));
  const env = libraries.length > 0 ? { LD_LIBRARY_PATH: libraries.join(delimiter) } : {};
  return findIn(wanted, under(['bin', 'usr/bin', ...wanted.usualFolders]), env);
}

async function findIn(wanted: Wanted, folders: string[], extraEnv: NodeJS.ProcessEnv): Promise<Program[]> {
  const files = folders.map((folder) => join(folder, wanted.file)).filter((file) => existsSync(file));
  const env = { PATH: '/usr/bin:/bin', LC_ALL: 'C', ...extraEnv };
  const probed = await Promise.allSettled(
    [...new Set(files.map((file) => realpathSync(file)))].map(async (path) => ({
      path,
      env,
      version: await wanted.probe(path, env),
    })),
  );
  return probed.flatMap((one) => (one.status === 'fulfilled' && wanted.accepts(one.value.version) ? [one.value] : []));
}

function newest(programs: Program[]): Program | undefined {
  return programs.toSorted((a, b) => compareVersions(b.version, a.version))[0];
}
