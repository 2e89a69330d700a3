export * from './message-text';
export * from './outline';
export * from './parse-json';
export * from './parse';
export * from './same-events';
