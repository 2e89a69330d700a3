import { Injectable, ServiceUnavailableException } from '@nestjs/common';
import { type HealthCheckResult, HealthCheckService, HealthIndicatorService } from '@nestjs/terminus';
import type { Readiness } from '#wire';

export interface Probe {
  /** Throws if the service cannot do its work at the moment. Else gives what is wrong though it can. */
  check(): Promise<readonly string[]>;
}

/** Terminus knows only up and down, so an indicator that is up carries its `problems` too. */
@Injectable()
export class Health {
  constructor(
    private readonly checks: HealthCheckService,
    private readonly indicators: HealthIndicatorService,
  ) {}

  async of(probes: ReadonlyMap<string, Probe>): Promise<Readiness> {
    const indicators = [...probes].map(([name, probe]) => () => {
      const indicator = this.indicators.check(name);
      return probe.check().then(
        (problems) => indicator.up({ problems }),
        (error: Error) => indicator.down({ problems: [error.message] }),
      );
    });
    const { status, details } = await this.checks
      .check(indicators)
      .catch((down: ServiceUnavailableException) => down.getResponse() as HealthCheckResult);
    const problems = [...probes.keys()].flatMap((name) => details[name]?.problems as string[]);
    return { ready: status === 'ok', problems: [...new Set(problems)] };
  }
}
