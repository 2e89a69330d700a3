import type { Service } from '#runtime';
import { GatewayModule } from './gateway.module';
import { httpServer } from './http-server';

export const gateway: Service = { name: 'gateway', module: GatewayModule, http: httpServer };
