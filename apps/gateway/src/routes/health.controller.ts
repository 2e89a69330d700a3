import { setTimeout as sleep } from 'node:timers/promises';
import { Controller, Get, Query } from '@nestjs/common';
import { ApiOperation, ApiQuery, ApiTags } from '@nestjs/swagger';
import type { Readiness } from '#contracts';
import { Outage } from '#domain';
import { readySubject, STORING_SERVICES } from '#log';
import { Platform } from '#runtime';
import { coalesced } from '#shares';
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
    return Promise.all(STORING_SERVICES.map((service) => this.readinessOf(service)));
  });

  constructor(private readonly platform: Platform) {}

  @Public()
  @Get('healthz')
  @ApiOperation({ summary: 'The gateway is running' })
  health() {
    return { status: 'ok' };
  }

  @Public()
  @Get('readyz')
  @ApiOperation({ summary: 'Every service answers, and can reach what it needs' })
  @ApiQuery({ name: 'strict', required: false, description: 'Answer 503 also when the status is `degraded`.' })
  async ready(@Query('strict') strict?: string) {
    const answers = await this.askServices();
    const problems = [...new Set(answers.flatMap((answer) => answer.problems))];
    if (problems.length === 0) return { status: 'ok' };
    // A balancer that dropped every gateway would also stop the erasure that frees a full log.
    if (strict === undefined && answers.every(({ ready }) => ready)) return { status: 'degraded', problems };
    throw new Outage(problems.join(' '));
  }

  private async readinessOf(service: string): Promise<Readiness> {
    const { ready, problems } = await this.platform.bus
      .request(readySubject(service), '', { timeoutMs: READY_TIMEOUT_MS })
      .then((reply) => reply.json<Readiness>())
      .catch((error: unknown) => ({ ready: false, problems: [(error as Error).message] }));
    return { ready, problems: ready ? problems : problems.map((problem) => `${service}: ${problem}`) };
  }
}
