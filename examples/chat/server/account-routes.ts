import { Hono } from 'hono';
import { Readable } from 'node:stream';
import { admin } from './store';
import { signedIn, type SignedIn } from './users';

export const accountRoutes = new Hono<SignedIn>()
  .use(signedIn)
  .get('/export', (c) => {
    const { id } = c.var.user;
    async function* lines() {
      for await (const { line } of admin.exportPrincipal(id)) yield Buffer.from(`${line}\n`);
    }
    // A failure cuts the response off, so the browser shows the download as failed.
    return c.body(Readable.toWeb(Readable.from(lines())) as ReadableStream, 200, {
      'content-type': 'application/x-ndjson',
      'content-disposition': `attachment; filename="${id}-chats.ndjson"`,
      'transfer-encoding': 'chunked',
    });
  })
  .delete('/', async (c) => {
    const { held, damaged = 0 } = await admin.erasePrincipal(c.var.user.id);
    if (held + damaged === 0) return c.body(null, 204);
    return c.text(
      `${held + damaged} of your chats could not be deleted, as under a legal hold. The others are gone.`,
      409,
    );
  });
