import { isSessionlogError } from '@sessionlog/client';
import { chatRef, SessionlogChatStore } from '@sessionlog/client/ai-sdk';
import { Hono } from 'hono';
import { client, connect } from './store';
import { signedIn, type SignedIn } from './users';

const GONE = 'This link has been revoked or has expired.';

export const shareRoutes = new Hono<SignedIn>()
  .get('/chat/:id/shares', signedIn, async (c) =>
    c.json(await client.listShares(chatRef(c.req.param('id')), { principal: c.var.user.id })),
  )
  .post('/chat/:id/shares', signedIn, async (c) =>
    c.json(await client.createShare(chatRef(c.req.param('id')), { principal: c.var.user.id })),
  )
  .delete('/chat/:id/shares/:share', signedIn, async (c) => {
    await client.deleteShare(chatRef(c.req.param('id')), c.req.param('share'), { principal: c.var.user.id });
    return c.body(null, 204);
  })

  // The visitor's token does the reading, so sessionlog decides what it shows and for how long.
  .get('/shared/:id', async (c) => {
    const token = /^Bearer ([\w.-]+)$/.exec(c.req.header('authorization') ?? '')?.[1];
    if (!token) return c.text(GONE, 404);
    try {
      return c.json(await new SessionlogChatStore({ client: connect(token) }).load(c.req.param('id')));
    } catch (error) {
      if (isSessionlogError(error, 'UNAUTHENTICATED', 'PERMISSION_DENIED')) return c.text(GONE, 404);
      throw error;
    }
  });
