import { type CliProcess, startCli } from '../../support';
import { ok, sessionPath, User } from '../../support/api';
import { TimedStack } from '../../support/timed-stack';
import { runner } from '../lifecycle/runner';

/** For the whole spec file: a stack whose clock tests move, and a second process for the gateway and each of `services`. */
export function useTwoCopies(services: string[], settings: Record<string, string> = {}) {
  const timed = new TimedStack();
  let copies: CliProcess[] = [];
  let url: string;

  beforeAll(async () => {
    await timed.start(settings);
    const env = { ...timed.stack.env, ...timed.clockEnv, ...settings, SESSIONLOG_PORT: '0' };
    copies = ['gateway', ...services].map((name) => startCli(['serve', name], { env }));
    [[, url]] = await Promise.all(copies.map((copy) => copy.printed(/is ready(?: at (\S+))?\n/)));
  }, 300_000);
  afterAll(async () => {
    await Promise.all(copies.map((copy) => copy.stop()));
    await timed.stack?.stop();
  });

  /** `elsewhere` is alice at the other gateway. Either copy of a service may get a request from either. */
  async function tenant() {
    const made = await timed.tenant({ reset: { mode: 'none' } });
    return { ...made, elsewhere: new User({ url, connection: timed.stack.connection }, made.alice.token) };
  }
  return { timed, tenant };
}

/** Acquires the lease, and gives the calls of its holder. */
export async function startRun(user: User, more = {}, ref = 'main') {
  const { acquire, renew, release } = runner(user, ref);
  const { lease, epoch } = await ok(acquire(more));
  return {
    lease,
    epoch,
    write: (first_index: number, chunks: unknown[], via = user) =>
      via.post(sessionPath(ref, '/draft'), { lease, first_index, chunks }),
    append: (...events: unknown[]) => user.append(ref, events, { lease }),
    renew: () => renew(lease),
    release: () => release(lease),
  };
}

export const numbers = (from: number, to: number) => Array.from({ length: to - from }, (_, index) => from + index);

/** One lease's chunks. Each frame must begin where the one before ended. */
export function chunksIn(drafts: { epoch: number; first_index: number; chunks: unknown[] }[], epoch = 1): unknown[] {
  const chunks: unknown[] = [];
  for (const frame of drafts.filter((each) => each.epoch === epoch)) {
    expect(frame.first_index).toBe(chunks.length);
    chunks.push(...frame.chunks);
  }
  return chunks;
}
