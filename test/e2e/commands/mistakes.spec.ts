import { spawnSync } from 'node:child_process';
import { closeSync, openSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { CLI, runCli, startCli } from '../../support';
import { newCaller } from './caller';

let client, run, write, options;
beforeEach(async () => ({ client, run, write, options } = await newCaller()));

describe('a mistake on the command line', () => {
  it.each([
    ['ls --bogus', "unknown option '--bogus'"],
    ['keys retire', "missing required argument 'kid'"],
    ['ls --limit 0', 'from 1 up'],
    ['append main --type=', "'--type <type>'"],
    ['import file --ref ..', "'--ref <ref>'"],
    ['up --data-dir file', 'It must name a folder'],
    ['backup file', 'It must name a folder'],
    ['restore file/below', 'It must name a folder'],
    ['callers add _billing', 'starts with a letter or a digit'],
  ])('%s is named, in text and in JSON', async (command, cause) => {
    write('file', '1\n');
    const [text, json] = await Promise.all([run(command), run(`${command} --json`)]);
    const { message } = JSON.parse(json.stderr).error;
    expect([json.code, json.stdout, message]).toEqual([1, '', expect.stringContaining(cause)]);
    expect(text).toEqual({ code: 1, stdout: '', stderr: `sessionlog: ${message}\n` });
  });

  it('does not take an empty --data-dir, as from an unset variable, for the working folder', async () => {
    expect(await runCli(['keys', 'create', '--data-dir', ''], options)).toMatchObject({ code: 1 });
    expect(readdirSync(options.cwd)).toEqual([]);
  });
});

describe('output that cannot be written', () => {
  it('does not cut an import short if it is only warnings', async () => {
    write('logs/a-empty.jsonl', '');
    write('logs/b.jsonl', '1\n');
    const { child, exited } = startCli(['import', 'logs'], options);
    child.stderr.destroy();
    expect((await exited).code).toBe(0);
    expect((await client.read('b')).events).toHaveLength(1);
  });

  it.each(['export main', 'ls'])('fails "%s" in one line if it is the result', async (command) => {
    await client.append('main', { type: 'note', data: 1 });
    write('read-only', '');
    const stdout = openSync(join(options.cwd, 'read-only'), 'r');
    const { status, stderr } = spawnSync(process.execPath, [CLI, ...command.split(' ')], {
      env: { ...process.env, ...options.env },
      stdio: ['ignore', stdout, 'pipe'],
      encoding: 'utf8',
    });
    closeSync(stdout);
    expect([status, stderr]).toEqual([1, expect.stringMatching(/^sessionlog: Cannot write the result: EBADF.*\n$/)]);
  });
});
