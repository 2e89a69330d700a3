import { Hono } from 'hono';
import { z } from 'zod';
import { answer } from './assistant';
import { untilShutdown } from './shutdown';
import { chatsOf } from './store';
import { signedIn, type SignedIn } from './users';

const Rename = z.object({ title: z.string().trim().max(200) });

export const chatRoutes = new Hono<SignedIn>()
  .use(signedIn)

  // What `ChatStoreTransport` calls.
  .post('/', (c) => chatsOf(c.var.user).respond(c.req, answer, untilShutdown))
  .get('/:id', async (c) => c.json(await chatsOf(c.var.user).load(c.req.param('id'))))
  .get('/:id/stream', (c) => chatsOf(c.var.user).resume(c.req.param('id'), { version: c.req.query('version') }))
  .get('/:id/changes', (c) => chatsOf(c.var.user).changes(c.req.param('id')))
  .post('/:id/stop', async (c) => c.json(await chatsOf(c.var.user).stop(c.req.param('id'))))
  .get('/:id/files/:file', (c) => chatsOf(c.var.user).file(c.req.param('id'), c.req.param('file')))

  // The sidebar, and the buttons of a chat.
  .get('/', async (c) => {
    const { q, after } = c.req.query();
    const chats = chatsOf(c.var.user);
    return c.json(await (q ? chats.search(q, { after }) : chats.list({ after })));
  })
  .patch('/:id', async (c) => {
    const body = Rename.safeParse(await c.req.json().catch(() => null));
    if (!body.success) return c.text('A title has up to 200 characters.', 400);
    await chatsOf(c.var.user).rename(c.req.param('id'), body.data.title || null);
    return c.body(null, 204);
  })
  .delete('/:id', async (c) => {
    await chatsOf(c.var.user).delete(c.req.param('id'));
    return c.body(null, 204);
  })
  .post('/:id/messages/:messageId/branch', async (c) => {
    const { id, messageId } = c.req.param();
    return c.json({ id: await chatsOf(c.var.user).branch(id, { messageId }) });
  })
  .delete('/:id/messages/:messageId', async (c) => {
    await chatsOf(c.var.user).removeMessage(c.req.param('id'), c.req.param('messageId'));
    return c.body(null, 204);
  });
