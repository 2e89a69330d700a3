export { describeLine, type Format } from './formats';
export { type JsonLine, LineError, MAX_LINE_BYTES, readJsonLines, toOneLine } from './json-lines';
export { findTranscripts, readTranscript, surveyTranscript, type Transcript } from './transcript-file';
