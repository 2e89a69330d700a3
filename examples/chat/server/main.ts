import { serve } from '@hono/node-server';
import { serveStatic } from '@hono/node-server/serve-static';
import { errorResponse } from '@sessionlog/client/ai-sdk';
import { Hono } from 'hono';
import { bodyLimit } from 'hono/body-limit';
import { csrf } from 'hono/csrf';
import { createMiddleware } from 'hono/factory';
import { HTTPException } from 'hono/http-exception';
import { secureHeaders } from 'hono/secure-headers';
import { join } from 'node:path';
import { accountRoutes } from './account-routes';
import { modelName } from './assistant';
import { chatRoutes } from './chat-routes';
import { settings } from './settings';
import { shareRoutes } from './share-routes';
import { endAnswers } from './shutdown';
import { sessionRoutes } from './users';

/** The page's 20 MB of files, in base64. */
const BODY_BYTES = 32 * 1024 * 1024;

const root = join(import.meta.dirname, '../web');
const contentSecurityPolicy = { defaultSrc: ["'self'"], imgSrc: ["'self'", 'data:'], frameAncestors: ["'none'"] };

/** Or a browser keeps chats on its disk, and its Back button shows them after a removal or to the next user. */
const noStore = createMiddleware(async (c, next) => {
  await next();
  c.header('cache-control', 'no-store');
});

const app = new Hono()
  .use('/api/*', noStore, csrf(), bodyLimit({ maxSize: BODY_BYTES }))
  .route('/api/session', sessionRoutes)
  .route('/api/account', accountRoutes)
  .route('/api', shareRoutes)
  .route('/api/chat', chatRoutes)
  .all('/api/*', (c) => c.notFound())
  .get('*', secureHeaders({ contentSecurityPolicy }), serveStatic({ root }), serveStatic({ root, path: 'index.html' }))
  .onError((error) => (error instanceof HTTPException ? error.getResponse() : errorResponse(error)));

// Loopback only, for as long as anyone may sign in as anyone.
const server = serve({ fetch: app.fetch, port: settings.PORT, hostname: '127.0.0.1' }, ({ port }) =>
  console.log(`The chat is at http://127.0.0.1:${port}, with ${modelName ?? 'a scripted model'}.`),
);

for (const signal of ['SIGINT', 'SIGTERM']) {
  process.once(signal, () => {
    server.close();
    void endAnswers().then(() => process.exit());
  });
}
