export { describeLine, type EventTags, type Format } from './formats';
export { type JsonLine, LineError, MAX_LINE_BYTES, readJsonLines, toOneLine, UnfinishedLine } from './json-lines';
export { findTranscripts, readTranscript, surveyTranscript, type Transcript } from './transcript-file';
