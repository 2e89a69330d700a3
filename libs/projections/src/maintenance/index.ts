export { rebuild } from './rebuild';
export { repair, type Repaired } from './repair';
export { hasSessions, holding, type OnProgress, pausingDisposals } from './shards';
export { type Finding, verify } from './verify';
