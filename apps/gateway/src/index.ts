import type { Service } from '#runtime';
import { startGateway } from './start-gateway';

export const gateway: Service = { name: 'gateway', start: startGateway };
