import { basename, dirname, parse, resolve } from 'node:path';
import { asRecord, type Format } from './formats';

export interface Identity {
  format: Format;
  ref: string;
}

const textOf = (value: unknown) => (typeof value === 'string' && value !== '' ? value : undefined);

/** Works out a file's format and ref from its lines, which it is shown in order. */
export class Identifier {
  private readonly stem: string;
  private first: Record<string, unknown> | undefined;
  private sessionId: string | undefined;

  constructor(private readonly path: string) {
    this.stem = parse(path).name;
  }

  see(value: unknown): void {
    const line = asRecord(value);
    this.first ??= line;
    // Claude Code's first lines may lack the id. Of several in one file, the one it is named after is its own.
    if (this.sessionId === undefined || line.sessionId === this.stem) this.sessionId = textOf(line.sessionId);
  }

  get identity(): Identity {
    const { first, sessionId, stem } = this;
    if (first?.type === 'session') return { format: 'pi', ref: textOf(first.id) ?? stem };
    if (first?.type === 'session_meta') return { format: 'codex', ref: textOf(asRecord(first.payload).id) ?? stem };
    if (sessionId === undefined) return { format: 'jsonl', ref: stem };
    const isSubagent = basename(dirname(resolve(this.path))) === 'subagents';
    return { format: 'claude-code', ref: isSubagent ? `${sessionId}/subagents/${basename(this.path)}` : sessionId };
  }
}
