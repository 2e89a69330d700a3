export { type Finding, isRepairable } from './diagnosis';
export { rebuild } from './rebuild';
export { repair, type Repaired } from './repair';
export {
  type Deployment,
  hasSessions,
  holding,
  type OnProgress,
  pausingDisposals,
  projectedShards,
  shardsBehind,
} from './shards';
export { verify } from './verify';
