import { eventually } from '../../support';
import { ok, sessionPath, type User } from '../../support/api';

export const redact = (user: User, seqs: unknown, ref = 'main', query?: Record<string, unknown>) =>
  user.post(sessionPath(ref, '/redact'), { seqs }, query);

export const untilDone = (user: User, ref = 'main') =>
  eventually(async () => (await ok(user.view(ref))).redaction === 'done');

export async function redactFully(user: User, seqs: number[], ref = 'main'): Promise<void> {
  await ok(redact(user, seqs, ref));
  await untilDone(user, ref);
}
