import { setTimeout as sleep } from 'node:timers/promises';
import { Controller, Get, Query } from '@nestjs/common';
import { ApiOperation, ApiQuery, ApiTags } from '@nestjs/swagger';
import { Bus, jsonIn, readySubject, STORING_SERVICES } from '#broker';
import { Outage } from '#domain';
import { Health } from '#runtime';
import { coalesced } from '#shares';
import type { Readiness } from '#wire';
import { Public } from '../http/route';

const READY_TIMEOUT_MS = 2000;
/** Anybody may ask, so the services are asked no more often than this. */
const ASK_EVERY_MS = 250;

@ApiTags('Health')
@Controller()
export class HealthController {
  private askedAtMs = -Infinity;
  private readonly askServices = coalesced(async () => {
    await sleep(Math.max(0, this.askedAtMs + ASK_EVERY_MS - performance.now()));
    this.askedAtMs = performance.now();
    return this.health.of(new Map(STORING_SERVICES.map((service) => [service, { check: () => this.ask(service) }])));
  });

  constructor(
    private readonly bus: Bus,
    private readonly health: Health,
  ) {}

  @Public()
  @Get('healthz')
  @ApiOperation({ summary: 'The gateway is running' })
  alive() {
    return { status: 'ok' };
  }

  @Public()
  @Get('readyz')
  @ApiOperation({ summary: 'Every service answers, and can reach what it needs' })
  @ApiQuery({ name: 'strict', required: false, description: 'Answer 503 also when the status is `degraded`.' })
  async ready(@Query('strict') strict?: string) {
    const { ready, problems } = await this.askServices();
    if (problems.length === 0) return { status: 'ok' };
    // A balancer that dropped every gateway would also stop the erasure that frees a full log.
    if (strict === undefined && ready) return { status: 'degraded', problems };
    throw new Outage(problems.join(' '));
  }

  private async ask(service: string): Promise<readonly string[]> {
    const { ready, problems } = await this.bus
      .request(readySubject(service), '', { timeoutMs: READY_TIMEOUT_MS })
      .then(jsonIn<Readiness>)
      .catch((error: Error) => ({ ready: false, problems: [error.message] }));
    if (!ready) throw new Error(`${service}: ${problems.join(' ')}`);
    return problems;
  }
}
