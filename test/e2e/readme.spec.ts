import { execFile } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { deadLinks } from '../packages/dead-links.cjs';
import { CLI, startStack, tempDir } from '../support';

const ROOT = join(__dirname, '../..');
const readme = readFileSync(join(ROOT, 'README.md'), 'utf8');

describe("the README's examples", () => {
  let stack, cwd;

  beforeAll(async () => {
    stack = await startStack();
    cwd = tempDir();
    symlinkSync(stack.dataDir, join(cwd, '.sessionlog'));
    mkdirSync(join(cwd, 'node_modules'));
    symlinkSync(ROOT, join(cwd, 'node_modules/sessionlog'));
  });
  afterAll(() => stack?.stop());

  const blocks = (language) =>
    [...readme.matchAll(new RegExp('```' + language + '\\n(.*?)```', 'gs'))].map(([, code]) =>
      code.replaceAll('http://127.0.0.1:7400', stack.url),
    );
  const run = (program, args, env = {}) =>
    promisify(execFile)(program, args, { cwd, env: { PATH: process.env.PATH, ...env } });

  it('work in a shell', async () => {
    const prelude = `set -e; npx() { shift; "${process.execPath}" "${CLI}" "$@"; }; curl() { command curl -f "$@"; echo; }`;
    const { stdout } = await run('bash', ['-c', [prelude, ...blocks('sh')].join('\n')]);

    expect(stdout).toContain('"first_seq":1');
    expect(stdout).toContain('"type":"message","role":"user","data":{"content": "Hi"}}]');
    expect(stdout).toContain('\n{"role": "user", "content": "From a file", "n": 1.10}\n');
    expect(stdout).toContain('{"reset":{"mode":"none"}}');
  }, 120_000);

  it('work in a program', async () => {
    const TOKEN = await stack.token({ tenant: 'local', principal: 'me' });
    const { stdout } = await run(process.execPath, ['--input-type=module', '-e', blocks('js').join('\n')], { TOKEN });

    expect(stdout).toBe('1 user Hi\n2 assistant Hello\n');
  });
});

it('the README and the docs link only to files and headings that exist', () => {
  const pagesIn = (folder) =>
    readdirSync(join(ROOT, folder)).flatMap((name) => (name.endsWith('.md') ? join(ROOT, folder, name) : []));
  expect(deadLinks(['.', 'docs', 'examples', 'examples/chat'].flatMap(pagesIn))).toEqual([]);

  const page = join(tempDir(), 'page.md');
  writeFileSync(page, '# `up`, at once\n[a](#up-at-once) [b](page.md#down) [c](other.md)');
  expect(deadLinks([page])).toEqual([`${page}: page.md#down`, `${page}: other.md`]);
});
