export { HistoryError, type HistoryFault } from '../shared/history-error';
export type { AdapterOptions } from '../shared/options';
export { SessionlogSession, type SessionlogSessionOptions } from './session';
