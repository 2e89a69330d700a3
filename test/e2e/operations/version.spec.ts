import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { version } from '../../../package.json';
import { runCli, sharedStack } from '../../support';
import { ok, User } from '../../support/api';
import { ROOT } from '../../support/manual';
import { withNats } from '../../support/stored';

const text = (path: string) => readFileSync(join(ROOT, path), 'utf8');
const json = (path: string) => JSON.parse(text(path));
const releases = text('CHANGELOG.md').match(/(?<=^## )\d\S+/gm);

it('is the same wherever it is named', async () => {
  const pages = readdirSync(join(ROOT, 'docs'), { recursive: true }).filter((name) => name.endsWith('.md'));
  const manual = ['README.md', ...pages.map((name) => `docs/${name}`)].map(text).join();
  const named = {
    sdk: json('libs/client/package.json').version,
    python: /^version = "(.+)"/m.exec(text('libs/python/pyproject.toml'))[1],
    lockFile: json('package-lock.json').version,
    lockedRoot: json('package-lock.json').packages[''].version,
    exampleLockFile: json('examples/chat/package-lock.json').packages['../../libs/client'].version,
    tarballs: [...new Set(manual.match(/(?<=sessionlog(-client)?-)[\d.]+(?=\.tgz)/g))].join(),
    changelog: releases[0],
    commandLine: (await runCli(['--version'])).stdout.trim(),
    openApi: (await ok(new User(sharedStack()).get('/openapi.json'))).info.version,
  };
  expect(named).toEqual(Object.fromEntries(Object.keys(named).map((place) => [place, version])));
});

it('has left the data that later releases must open', () => {
  expect(readdirSync(join(ROOT, 'test/fixtures'))).toEqual(expect.arrayContaining(releases));
});

it("is named in the log's layout, if it is the first that wrote this format", async () => {
  const layout = await withNats(sharedStack(), async (connection) =>
    (await (await connection.jetstream().views.kv('sessionlog_meta', { bindOnly: true })).get('layout')).json(),
  );
  const firstOfFormat = { 1: '0.1.0', 2: '0.2.0' };
  expect(layout.release).toBe(firstOfFormat[layout.format]);
  expect(releases).toContain(layout.release);
});
