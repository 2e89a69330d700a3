import { Counter, Gauge, Histogram, Registry } from 'prom-client';
import type { DivergenceKind, WriteFailure, WriteObserver } from '#log';
import type { MendObserver } from '#recovery';

const LATENCY_BUCKETS = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5];

const MEASURED = {
  sessionlog_projection_lag: {
    help: 'Positions between the end of the log and what Postgres has, whichever is ahead.',
    labelNames: ['shard'],
  },
  sessionlog_room_bytes: {
    help: 'What ordinary writes may still add under each limit. It is negative while the reserve is in use.',
    labelNames: ['limit', 'shard'],
  },
  sessionlog_diverged_sessions: {
    help: 'Sessions that are set aside, because they are being mended or are beyond mending.',
    labelNames: ['state'],
  },
  sessionlog_oldest_pending_erasure_seconds: {
    help: 'Age of the oldest erasure whose bytes are not destroyed yet, or 0.',
    labelNames: [],
  },
};

// Their counters begin at 0. Of one that first appears at 1, Prometheus would see no increase.
const WRITE_FAILURES = {
  full: 0,
  diverged: 0,
  beyond_mending: 0,
  unconfirmed: 0,
  contended: 0,
  unavailable: 0,
} satisfies Record<WriteFailure, 0>;
const DIVERGENCES = { unexplained: 0, lost: 0, resurrected: 0, misprojected: 0, forked: 0, broken: 0 } satisfies Record<
  DivergenceKind,
  0
>;

type Reading = { value: number } & Record<string, string | number>;

/** No label names a tenant, a principal or a session: their number is unbounded, and their names are personal. */
export class Metrics implements WriteObserver, MendObserver {
  readonly registry = new Registry();

  readonly requestSeconds = new Histogram({
    name: 'sessionlog_request_duration_seconds',
    help: 'Time that a service took to answer, by operation and by error code or OK.',
    labelNames: ['operation', 'code'],
    buckets: LATENCY_BUCKETS,
    registers: [this.registry],
  });

  private readonly conflicts = new Counter({
    name: 'sessionlog_write_conflicts_total',
    help: 'Conditional writes that lost a race and were decided again.',
    registers: [this.registry],
  });

  readonly sweepSeconds = new Histogram({
    name: 'sessionlog_sweep_duration_seconds',
    help: 'Time that a sweep took, by kind and outcome.',
    labelNames: ['sweep', 'outcome'],
    buckets: [0.01, 0.1, 1, 10, 60, 600],
    registers: [this.registry],
  });

  readonly openStreams = new Gauge({
    name: 'sessionlog_open_streams',
    help: 'Live streams that this gateway serves.',
    registers: [this.registry],
  });

  readonly keyFetchFailures = new Counter({
    name: 'sessionlog_key_fetch_failures_total',
    help: "Attempts to fetch the identity provider's keys that failed.",
    registers: [this.registry],
  });

  private readonly refusedWrites = new Counter({
    name: 'sessionlog_writes_refused_total',
    help: 'Writes that no rule refused and that were not carried out, by cause.',
    labelNames: ['cause'],
    registers: [this.registry],
  });

  private readonly mended = new Counter({
    name: 'sessionlog_mended_sessions_total',
    help: 'Sessions whose two copies were brought to agree, by what was wrong.',
    labelNames: ['kind'],
    registers: [this.registry],
  });

  private readonly suspects = new Gauge({
    name: 'sessionlog_suspect_sessions',
    help: "Sessions that a shard's owner has yet to compare, since their two copies may differ.",
    labelNames: ['shard'],
    registers: [this.registry],
  });

  constructor() {
    for (const cause of Object.keys(WRITE_FAILURES)) this.refusedWrites.inc({ cause }, 0);
    for (const kind of Object.keys(DIVERGENCES)) this.mended.inc({ kind }, 0);
  }

  onConflict(): void {
    this.conflicts.inc();
  }

  onWriteFailure(cause: WriteFailure): void {
    this.refusedWrites.inc({ cause });
  }

  onMended(kind: DivergenceKind): void {
    this.mended.inc({ kind });
  }

  onSuspects(shard: number, count: number): void {
    this.suspects.set({ shard }, count);
  }

  /** Measured when scraped. While it cannot be measured, it has no value. */
  report(name: keyof typeof MEASURED, measure: () => Promise<Reading[]>): void {
    new Gauge({
      name,
      ...MEASURED[name],
      registers: [this.registry],
      async collect() {
        const readings = await measure().catch(() => []);
        this.reset();
        this.remove({});
        for (const { value, ...labels } of readings) this.set(labels, value);
      },
    });
  }
}
