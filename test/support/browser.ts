import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { chromium, type Browser } from 'playwright-core';

/** The headless shell comes first, since it takes less than half the CPU. */
const NAMES = ['chromium-headless-shell', 'chromium', 'chromium-browser', 'google-chrome', 'google-chrome-stable'];
const ON_MACOS = '/Applications/Google Chrome.app/Contents/MacOS/Google Chrome';
const MISSING = 'No Chromium was found. Install it, or set CHROMIUM_PATH.';

const folders = (process.env.PATH ?? '').split(delimiter);
const onPath = NAMES.flatMap((name) => folders.map((folder) => join(folder, name)));
const executablePath = process.env.CHROMIUM_PATH || [...onPath, ON_MACOS].find((path) => existsSync(path));

/** `describe`, for tests that call `launchBrowser`. Without a browser they are skipped, except in CI, where they fail. */
export function describeInBrowser(name: string, tests: () => void): void {
  if (executablePath || process.env.CI === 'true') return describe(name, tests);
  process.stderr.write(`Skipped "${name}". ${MISSING}\n`);
  describe.skip(name, tests);
}

export async function launchBrowser(): Promise<Browser> {
  if (!executablePath) throw new Error(MISSING);
  return chromium.launch({ executablePath, args: ['--disable-gpu', '--disable-quic'] });
}
