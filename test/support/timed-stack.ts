import { renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DAY_MS, HOUR_MS } from '#domain';
import { ok, Tenant } from './api';
import { eventually } from './eventually';
import { tempDir } from './scratch';
import { type PrivateStack, startStack } from './stack';

const CENTURY_SECONDS = 100 * 365 * 86_400;

/**
 * A private stack whose clock a test moves forward. Boundaries then lie hours from any event, so no load on the
 * machine can carry a test across one. Its tests share that clock, and must run one after the other.
 */
export class TimedStack {
  stack!: PrivateStack;
  private readonly file = join(tempDir(), 'clock');
  private offsetMs = 0;
  /** Gives any other process the same clock. */
  readonly clockEnv = {
    NODE_OPTIONS: `--require ${JSON.stringify(join(__dirname, 'shifted-clock.cjs'))}`,
    TEST_CLOCK_FILE: this.file,
  };

  /** On the same data, from the second time on. */
  async start(env: Record<string, string> = {}): Promise<void> {
    await this.stack?.stop();
    this.advance(0);
    this.stack = await startStack({
      env: { SESSIONLOG_SWEEP_SECONDS: '0.5', ...this.clockEnv, ...env },
      dataDir: this.stack?.dataDir,
    });
  }

  now(): number {
    return Date.now() + this.offsetMs;
  }

  advance(ms: number): void {
    writeFileSync(`${this.file}.new`, String((this.offsetMs += ms)));
    renameSync(`${this.file}.new`, this.file);
  }

  /** To the next time that UTC reads `hour`, which may have a fraction. Returns that instant. */
  advanceTo(hour: number): number {
    const nowMs = this.now();
    const aheadMs = (((hour * HOUR_MS - nowMs) % DAY_MS) + DAY_MS) % DAY_MS;
    this.advance(aheadMs);
    return nowMs + aheadMs;
  }

  /** A new tenant unless one is named, with tokens that outlast any move of the clock. */
  async tenant(policy?: object, name?: string) {
    const tenant = new Tenant(this.stack, name);
    const alice = await tenant.user('alice', 'read write bindings', CENTURY_SECONDS);
    const admin = await tenant.user('root', 'admin', CENTURY_SECONDS);
    const setPolicy = (patch: object) => ok(admin.put('/v1/admin/policy', patch));
    if (policy) await setPolicy(policy);
    return { name: tenant.name, alice, admin, setPolicy };
  }

  /** Waits for a whole retention sweep that has seen everything up to now. */
  async swept(): Promise<void> {
    const { admin } = await this.tenant();
    const stats = () => ok(admin.get('/v1/admin/stats', { hours: 1 }));
    await eventually(async () => !(await stats()).stale);
    const sinceMs = this.now();
    await eventually(async () => Date.parse((await stats()).last_sweep?.started_at) > sinceMs);
  }
}

/** For the whole spec file. */
export function useTimedStack(env?: Record<string, string>): TimedStack {
  const timed = new TimedStack();
  beforeAll(() => timed.start(env), 300_000);
  afterAll(() => timed.stack?.stop());
  return timed;
}
