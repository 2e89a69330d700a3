import { Controller, Get } from '@nestjs/common';
import { ApiOperation, ApiTags } from '@nestjs/swagger';
import { internal } from '#contracts';
import { Outage } from '#domain';
import { Platform } from '#runtime';
import { Public } from '../http/route';

const SERVICES = ['ingest', 'replay', 'retention', 'session-lifecycle'];
const READY_TIMEOUT_MS = 2000;

@ApiTags('Health')
@Controller()
export class HealthController {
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
  async ready() {
    const complaints = await Promise.all(SERVICES.map((service) => this.complaintOf(service)));
    if (complaints.some(Boolean)) throw new Outage(complaints.filter(Boolean).join(' '));
    return { status: 'ok' };
  }

  private async complaintOf(service: string): Promise<string> {
    const complaint = await this.platform.bus
      .request(internal.ready(service), '', { timeoutMs: READY_TIMEOUT_MS })
      .then(
        (reply) => reply.string(),
        (error: unknown) => (error as Error).message,
      );
    return complaint && `${service}: ${complaint}`;
  }
}
