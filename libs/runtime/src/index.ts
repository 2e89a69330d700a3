import 'reflect-metadata';

export * from './broker-side';
export * from './decide-and-view';
export { createLogger, type Logger, nestLogger } from './logger';
export { Metrics } from './metrics';
export * from './microservice';
export * from './platform';
export * from './run-services';
export * from './service';
export { readSettings, type Settings } from './settings';
export * from './storage';
export * from './sweeper';
export * from './transport/admission';
export * from './transport/audit-record';
export { type GatewayMessage, GatewayOperation, OPERATION, Operation } from './transport/operation';
