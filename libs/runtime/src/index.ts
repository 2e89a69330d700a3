import 'reflect-metadata';

export * from './authenticator';
export * from './can-write';
export * from './health';
export * from './logger';
export * from './metrics';
export * from './process-host';
export * from './run-command';
export * from './run-services';
export * from './runtime.module';
export * from './service';
export * from './session-editor';
export * from './settings';
export * from './sweepers';
export * from './transport/call.pipe';
export * from './transport/exchange';
export * from './transport/operation';
