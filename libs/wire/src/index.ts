export * from './arrival';
export * from './envelope';
export * from './follow';
export * from './internal';
export * from './pieces';
export * from './rendering';
export * from './replies';
export * from './write-batch';
