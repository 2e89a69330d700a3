import { Counter, Gauge, Histogram, Registry } from 'prom-client';

const LATENCY_BUCKETS = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5];

/** No label names a tenant, a principal or a session: their number is unbounded, and their names are personal. */
export class Metrics {
  readonly registry = new Registry();

  readonly requestSeconds = new Histogram({
    name: 'sessionlog_request_duration_seconds',
    help: 'Time that a service took to answer, by operation and by error code or OK.',
    labelNames: ['operation', 'code'],
    buckets: LATENCY_BUCKETS,
    registers: [this.registry],
  });

  readonly conflicts = new Counter({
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

  /** Measured when scraped. While it cannot be measured, it has no value. */
  reportProjectionLag(measure: () => Promise<{ shard: number; lag: number }[]>): void {
    new Gauge({
      name: 'sessionlog_projection_lag',
      help: 'Positions of the log that Postgres does not have yet.',
      labelNames: ['shard'],
      registers: [this.registry],
      async collect() {
        const lags = await measure().catch(() => []);
        this.reset();
        for (const { shard, lag } of lags) this.set({ shard }, lag);
      },
    });
  }
}
