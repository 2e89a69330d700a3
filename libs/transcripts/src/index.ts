export { isJsonName } from './file-name';
export { findTranscripts, type Skipped } from './folder';
export { describeLine, type Format } from './formats';
export { BrokenLine, type JsonLine, LineError, MAX_LINE_BYTES, readJsonLines, toOneLine } from './json-lines';
export { keyOf } from './line-key';
export { isOpencodeSession } from './opencode-storage';
export { openSources, readTranscript, surveyTranscript, type Transcript, type TranscriptLine } from './transcript-file';
