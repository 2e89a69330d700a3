export * from './coalesced';
export * from './fair-cache';
export * from './in-turns';
export * from './rate-limiter';
export * from './shared-work';
export * from './shares';
export * from './turns';
