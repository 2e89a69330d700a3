export * from './address';
export * from './append';
export * from './availability';
export * from './binding';
export { type Change, type Decision, unchanged } from './change';
export * from './cursor';
export { isTimeZone } from './daily-boundary';
export { asOf, begin, elapse, recordDueReset, nextDueAtMs, resetDeadline } from './deadlines';
export * from './draft';
export * from './excerpt';
export { type Fact, isRoutine } from './facts';
export type { NewEvent } from './fence';
export * from './fork';
export * from './grace';
export {
  acquireLease,
  currentLease,
  isStopping,
  leaseToken,
  neverGranted,
  releaseLease,
  renewLease,
  runToStop,
  stopRun,
} from './lease';
export * from './limits';
export * from './names';
export * from './parent';
export * from './policy';
export * from './refusal';
export * from './removal';
export * from './resume';
export * from './session';
export * from './settings';
export * from './share-link';
export * from './unfinished';
