export { HistoryError, type HistoryFault } from '../shared/history-error';
export type { AdapterOptions } from '../shared/options';
export { SessionlogChatTransport, type SessionlogChatTransportOptions } from './chat-transport';
export { chatRef } from './chat-log';
export { recordUIMessageStream, type RecordOptions } from './record';
export { resumeUIMessageStream, type ResumeOptions } from './resume';
