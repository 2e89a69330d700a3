// A stand-in for your own sign-in: anyone may be either user. The rest of the app needs only `signedIn`.
import { Hono, type Context } from 'hono';
import { deleteCookie, getCookie, setCookie } from 'hono/cookie';
import { createMiddleware } from 'hono/factory';
import { modelName } from './assistant';

export interface User {
  id: string;
  name: string;
}

export interface Session {
  user: User | null;
  users: User[];
  /** Null for the scripted model. */
  model: string | null;
}

export type SignedIn = { Variables: { user: User } };

const COOKIE = 'chat_user';
const users: User[] = [
  { id: 'alice', name: 'Alice' },
  { id: 'bob', name: 'Bob' },
];

const userOf = (c: Context) => users.find(({ id }) => id === getCookie(c, COOKIE)) ?? null;

export const signedIn = createMiddleware<SignedIn>(async (c, next) => {
  const user = userOf(c);
  if (!user) return c.text('Sign in first.', 401);
  c.set('user', user);
  await next();
});

export const sessionRoutes = new Hono()
  .get('/', (c) => c.json<Session>({ user: userOf(c), users, model: modelName }))
  .put('/:user', (c) => {
    const user = users.find(({ id }) => id === c.req.param('user'));
    if (!user) return c.text('There is no such user.', 404);
    setCookie(c, COOKIE, user.id, { httpOnly: true, sameSite: 'Lax' });
    return c.body(null, 204);
  })
  .delete('/', (c) => {
    deleteCookie(c, COOKIE);
    return c.body(null, 204);
  });
