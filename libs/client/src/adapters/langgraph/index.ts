export { HistoryError, type HistoryFault } from '../shared/history-error';
export type { AdapterOptions } from '../shared/options';
export { SessionlogSaver, type SessionlogSaverOptions } from './saver';
