export { HistoryError, type HistoryFault } from '../shared/history-error';
export type { AdapterOptions } from '../shared/options';
export { SessionlogEventStore, type SessionlogEventStoreOptions } from './event-store';
