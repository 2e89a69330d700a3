import { createHash } from 'node:crypto';
import { buffer } from 'node:stream/consumers';
import { ok, sessionPath, type User } from '../../support/api';
import { open } from '../../support/http';

export const MIB = 1024 * 1024;

export const idOf = (bytes: Uint8Array | string) => createHash('sha256').update(bytes).digest('hex');

export const blobPath = (id: string, ref = 'main') => sessionPath(ref, `/blobs/${id}`);

export const upload = (user: User, body: Buffer | string, ref = 'main', headers = {}) =>
  user.request('POST', sessionPath(ref, '/blobs'), { body, headers: { 'content-type': 'image/png', ...headers } });

export const naming = (...blobs: string[]) => ({ type: 'message', role: 'user', data: 'See this', blobs });

/** Uploads it, and names it in a new event. */
export async function attach(user: User, body: Buffer | string, ref = 'main'): Promise<string> {
  const { id } = await ok(upload(user, body, ref));
  await ok(user.append(ref, [naming(id)]));
  return id;
}

/** The id of the bytes that come, or the code of the refusal, or `cut off`. */
export async function download(user: User, id: string, ref = 'main', headers = {}): Promise<string> {
  const request = { headers: { authorization: `Bearer ${user.token}`, ...headers } };
  const response = await open(user.stack.url, 'GET', blobPath(id, ref), request);
  const bytes = await buffer(response).catch(() => null);
  return !bytes ? 'cut off' : response.statusCode < 300 ? idOf(bytes) : JSON.parse(bytes.toString()).code;
}
