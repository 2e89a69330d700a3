// Measures the dashboard in Chromium, against a local `up`: node scripts/measure-dashboard.mjs DATA_DIR [TENANT]
// It first fills a new tenant. Name that tenant in a later run to measure again without filling.
/* global document, requestAnimationFrame */
import { spawnSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { loadavg } from 'node:os';
import { join } from 'node:path';
import { chromium } from 'playwright-core';

// The build is CommonJS, whose names an import statement cannot see.
const load = createRequire(import.meta.url);
const { signToken } = load('#auth');
const { SessionlogClient } = load('#client');

const SESSIONS = 100_000;
const PRINCIPALS = 100;
const EVENTS = 50_000;
const WRITERS = 64;
const RUNS = 5;

const [dataDir, filledTenant] = process.argv.slice(2);
if (!dataDir) throw new Error('Usage: node scripts/measure-dashboard.mjs DATA_DIR [TENANT]');
const [onPath] = spawnSync('which', ['chromium', 'chromium-headless-shell'], { encoding: 'utf8' }).stdout.split('\n');
const executablePath = process.env.CHROMIUM_PATH || onPath;
if (!executablePath) throw new Error('No Chromium was found. Install it, or set CHROMIUM_PATH.');
const readJson = (name) => JSON.parse(readFileSync(join(dataDir, name), 'utf8'));
const { url } = readJson('connection.json');
const tenant = filledTenant ?? `bench-${randomUUID()}`;
const token = await signToken(readJson('keys.json'), {
  tenant,
  principal: 'bench',
  scopes: ['admin', 'write', 'delegate'],
  ttlSeconds: 3_600,
});
const client = new SessionlogClient({ url, token });

function eventAt(seq) {
  const text = `Event ${seq}. ${'Some words of an ordinary length. '.repeat(1 + ((seq * 7) % 12))}`;
  const call = { type: 'toolCall', id: `c${seq}`, name: 'search', arguments: { text } };
  const [role, content] = [
    ['assistant', text],
    ['user', text],
    ['assistant', [call]],
    ['toolResult', text],
  ][seq % 4];
  return { type: 'message', role, data: { content } };
}

async function fill() {
  let next = 0;
  const write = async () => {
    for (let index = next++; index < SESSIONS; index = next++) {
      const create = { labels: { batch: String(index % 1_000) } };
      await client.append(`chat-${index}`, eventAt(1), { principal: `user-${index % PRINCIPALS}`, create });
    }
  };
  await Promise.all(Array.from({ length: WRITERS }, write));
  for (let seq = 1; seq <= EVENTS; seq += 1_000) {
    const events = Array.from({ length: 1_000 }, (_, step) => eventAt(seq + step));
    await client.append('long', events, { principal: 'user-0', durability: 'projected' });
  }
}

const quantile = (values, share) =>
  Math.round(values.toSorted((a, b) => a - b)[Math.floor((values.length - 1) * share)]);

/** From the start of navigation to the frame that shows the text. */
async function timeToShow(page, name, path, text) {
  const times = [];
  for (let run = 0; run < RUNS; run++) {
    await page.goto('about:blank');
    await page.goto(`${url}/admin${path}#token=${token}`, { waitUntil: 'commit' });
    const shown = await page.waitForFunction(
      (text) => document.body?.textContent.includes(text) && performance.now(),
      text,
    );
    times.push(await shown.jsonValue());
  }
  console.log(`${name}: median ${quantile(times, 0.5)} ms, slowest ${quantile(times, 1)} ms`);
}

/** Scrolls up by a fixed step in each frame, through the pages that this makes it load. */
async function scroll(page, frames, stepPx) {
  // The main thread's processor time, unlike the time between frames, depends little on what else the machine does.
  const devtools = await page.context().newCDPSession(page);
  await devtools.send('Performance.enable', { timeDomain: 'threadTicks' });
  const { gaps, rows } = await page.getByRole('log').evaluate(
    async (log, [frames, stepPx]) => {
      const gaps = [];
      let rows = 0;
      for (let last = await new Promise(requestAnimationFrame); gaps.length < frames;) {
        log.scrollTop -= stepPx;
        const now = await new Promise(requestAnimationFrame);
        gaps.push(now - last);
        rows = Math.max(rows, log.querySelectorAll('.log-row').length);
        last = now;
      }
      return { gaps, rows };
    },
    [frames, stepPx],
  );
  const [median, p95, slowest] = [0.5, 0.95, 1].map((share) => quantile(gaps, share));
  console.log(
    `Scrolling ${stepPx} px a frame for ${frames} frames: median ${median} ms, p95 ${p95} ms, slowest ${slowest} ms, at most ${rows} rows`,
  );
  const { metrics } = await devtools.send('Performance.getMetrics');
  const busyMs = 1_000 * metrics.find(({ name }) => name === 'TaskDuration').value;
  console.log(`Main-thread processor time: ${(busyMs / frames).toFixed(1)} ms a frame`);
}

if (!filledTenant) await fill();
console.log(`Tenant ${tenant}, load average ${loadavg()[0].toFixed(1)}`);
const browser = await chromium.launch({ executablePath, args: ['--disable-gpu'] });
try {
  const page = await browser.newPage({ viewport: { width: 1360, height: 860 } });
  await timeToShow(page, 'Overview', '/', 'Top principals');
  await timeToShow(page, 'Sessions', '/sessions', '50 sessions on this page');
  await timeToShow(page, 'Sessions of a principal', '/sessions?principal=user-7', '50 sessions on this page');
  await timeToShow(page, 'Sessions by prefix', '/sessions?prefix=chat-1234', '11 sessions on this page');
  await timeToShow(page, 'Sessions by label', '/sessions?label=batch:7', '50 sessions on this page');
  await timeToShow(
    page,
    'Sessions, with a filter that none matches',
    '/sessions?availability=aged_out',
    'No session matches',
  );
  await timeToShow(page, 'Long session, in the middle', '/session?principal=user-0&ref=long&seq=25001', 'Event 25001.');
  await timeToShow(page, 'Long session, at the end', '/session?principal=user-0&ref=long', `Event ${EVENTS}.`);
  await scroll(page, 1_200, 100);
} finally {
  await browser.close();
}
