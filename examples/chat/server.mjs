// A chat backend. Answers go to the log and not to the request that asked, so they outlive the page.
import { readFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { createServer, get } from 'node:http';
import { pipeline } from 'node:stream';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { isSessionlogError, SessionlogClient } from 'sessionlog/client';

const REF = 'example-chat';
const { url, token } = JSON.parse(readFileSync(process.argv[2] ?? '.sessionlog/connection.json', 'utf8'));
const log = new SessionlogClient({ url, token });
await log.putSession(REF, { title: 'Example', reset: { mode: 'none' } });

/** Stands for a model. */
async function* model(prompt, signal) {
  for (const word of `You wrote: ${prompt}`.split(/(?= )/)) yield await sleep(150, word, { signal });
}

async function answer(prompt) {
  // A user's turn takes the session over, which stops an answer that is still running.
  await log.append(REF, { type: 'message', role: 'user', data: { content: prompt } });
  await log.withLease(REF, { holder: 'chat', force: true }, async (run) => {
    let content = '';
    try {
      for await (const piece of model(prompt, run.signal)) {
        await run.draft.write(piece);
        content += piece;
      }
    } catch (error) {
      if (!run.signal.aborted) throw error;
    }
    // After a stop this keeps what there is. After a takeover it is refused.
    await run.append({ type: 'message', role: 'assistant', data: { content } });
  });
}

// With a bundler, the page would import the SDK like any other package.
function fileAt(path) {
  if (path.startsWith('/sdk/')) return new URL(`./${path.slice(5)}`, import.meta.resolve('sessionlog/client'));
  if (path === '/eventsource-parser.js') return new URL(import.meta.resolve('eventsource-parser'));
  return new URL(path === '/page.mjs' ? 'page.mjs' : 'index.html', import.meta.url);
}

async function handle(request, response) {
  const { pathname, search } = new URL(request.url, url);
  if (pathname === '/send' && request.method === 'POST') {
    answer(await text(request)).catch(
      (error) => isSessionlogError(error, 'SESSION_TAKEN_OVER') || console.error(error),
    );
    response.end();
  } else if (pathname === '/stop' && request.method === 'POST') {
    response.end(JSON.stringify(await log.stop(REF)));
  } else if (pathname === '/token') {
    // A real backend first checks who is asking. The token reads this one session and nothing else.
    response.end((await log.createReadToken(REF, { all_generations: true })).token);
  } else if (pathname.startsWith('/v1/')) {
    // With this origin in SESSIONLOG_CORS_ORIGINS, the page could call the gateway directly.
    get(url + pathname + search, { headers: request.headers }, (upstream) =>
      pipeline(upstream, response.writeHead(upstream.statusCode, upstream.headers), () => {}),
    ).on('error', () => response.destroy());
  } else {
    const body = await readFile(fileAt(pathname));
    response.setHeader('content-type', pathname.endsWith('js') ? 'text/javascript' : 'text/html').end(body);
  }
}

const server = createServer((request, response) =>
  handle(request, response).catch((error) => response.writeHead(500).end(error.message)),
);
server.listen(process.env.PORT ?? 7500, '127.0.0.1', () => console.log(`http://127.0.0.1:${server.address().port}`));
