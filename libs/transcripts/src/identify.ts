import { fileNameOf } from './file-name';
import { DIALECTS, formatOfHead, type Format } from './formats';
import { asRecord, asText, type FileName, type Line, type Namer, type Names } from './formats/reading';

export interface Identity extends Names {
  format: Format;
  ref: string;
}

interface Start {
  head: Line;
  format: Format | undefined;
  namer: Namer;
}

/** Works out a file's format and names from its lines, which it is shown in order. */
export class Identifier {
  private readonly file: FileName;
  private start: Start | undefined;
  private seq = 0;
  private sessionId: string | undefined;
  private hasUuids = false;

  /** `document` is the head of a whole JSON file, whose items are then the lines. */
  constructor(
    path: string,
    private readonly document?: Line,
  ) {
    this.file = fileNameOf(path);
  }

  /** A line that is not JSON has a `seq`, and is not shown. */
  see(value: unknown, seq = this.seq + 1): void {
    const line = asRecord(value);
    this.seq = seq;
    this.start ??= this.startWith(line);
    this.start.namer.see?.(line, seq);
    if (this.sessionId === undefined || line.sessionId === this.file.stem) this.sessionId = asText(line.sessionId);
    this.hasUuids ||= 'uuid' in line;
  }

  get identity(): Identity {
    const { format, head, namer } = this.start ?? this.startWith({});
    const named = (format: Format, names: Names) => ({ ...names, format, ref: names.ref ?? this.file.stem });
    if (format) return named(format, namer.names());
    // Items with a `sessionId` and no `uuid` are some index of sessions, such as Gemini CLI's `logs.json`.
    if (this.sessionId !== undefined && (!this.document || this.hasUuids)) return named('claude-code', namer.names());
    const plain = this.document ? 'json' : 'jsonl';
    return named(plain, DIALECTS[plain].namer(head, this.file).names());
  }

  /** The ref that release 0.1.0 gave these lines. */
  get formerRef(): string {
    const { sessionId, file } = this;
    const head = this.start?.head ?? {};
    if (head.type === 'session') return asText(head.id) ?? file.stem;
    if (head.type === 'session_meta') return asText(asRecord(head.payload).id) ?? file.stem;
    if (sessionId === undefined) return file.stem;
    return file.folders.at(-1) === 'subagents' ? `${sessionId}/subagents/${file.name}` : sessionId;
  }

  private startWith(first: Line): Start {
    const head = this.document ?? first;
    const format = formatOfHead(head, first);
    return { head, format, namer: DIALECTS[format ?? 'claude-code'].namer(head, this.file) };
  }
}
