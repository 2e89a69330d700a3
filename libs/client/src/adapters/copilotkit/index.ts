export { HistoryError, type HistoryFault } from '../shared/history-error';
export type { AdapterOptions } from '../shared/options';
export { SessionlogAgentRunner } from './runner';
export type { SessionlogAgentRunnerOptions, ThreadName } from './options';
