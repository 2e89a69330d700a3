import { SingleBar } from 'cli-progress';
import { basename } from 'node:path';
import { isSessionlogError, type SessionlogClient } from '#client';
import { isRef } from '#domain';
import type { Transcript } from '#transcripts';
import { count } from '../../output';
import { printable, warn } from '../terminal';
import { appendNewLines } from './append-lines';
import { compareWithFile, compareWithSession } from './compare';
import { labelsOf, Placer, type Placement } from './placement';
import type { FileReport, ImportOptions } from './report';

/** How often to compare again when another writer, such as a second import, has got in first. */
const MAX_CONFLICTS = 5;

const NO_RESETS = { reset: { mode: 'none' } } as const;

export class Importer {
  /** For each ref, the file of this dry run that reaches furthest. */
  private readonly planned = new Map<string, Transcript>();
  private readonly placer: Placer;
  // It draws only on a terminal. By default it turns line wrapping off, and Ctrl-C would leave it so.
  private readonly bar = new SingleBar({
    format: '{bar} {value}/{total} lines  {name}',
    clearOnComplete: true,
    linewrap: true,
  });

  constructor(
    private readonly client: SessionlogClient,
    private readonly options: ImportOptions,
  ) {
    this.placer = new Placer(client, (transcript) => {
      const earlier = this.planned.get(transcript.ref);
      if (earlier) return compareWithFile(transcript, earlier);
      return compareWithSession(client, transcript, (seq) => this.bar.update(seq));
    });
  }

  async store(transcript: Transcript, parent: string | undefined, report: FileReport): Promise<void> {
    this.bar.start(transcript.lines, 0, { name: printable(basename(transcript.path)) });
    const placement = await this.catchUp(transcript, parent, report).finally(() => this.bar.stop());
    const { lastSeq, matched, changed, turnedFrom } = placement;
    const { path, ref, lines } = placement.transcript;
    report.skipped = lines - report.added;

    const unchecked = Math.min(lines, lastSeq) - matched;
    if (unchecked > 0)
      warn(
        `${path}: ${count(unchecked, 'line')} skipped unchecked, as "${ref}" has redacted them or no longer retains them`,
      );
    if (lastSeq > lines) warn(`${path}: session "${ref}" goes on past the end of this file`);
    if (changed > 0) warn(`${path}: ${count(changed, 'message')} changed since the import, and "${ref}" keeps the old`);
    if (turnedFrom)
      warn(`${path}:${turnedFrom.line}: "${turnedFrom.ref}" holds another conversation, so this one is "${ref}"`);
    // A title may quote a line that has been removed.
    if (unchecked === 0 && !this.options.dryRun) await this.retitle(placement);
  }

  private async catchUp(file: Transcript, parent: string | undefined, report: FileReport): Promise<Placement> {
    const { ref, dryRun } = this.options;
    for (let conflicts = 0; ; conflicts++) {
      const placement = await (ref === undefined ? this.placer.place(file) : this.placer.placeAt(ref, file));
      const { transcript, lastSeq, session } = placement;
      report.ref = transcript.ref;
      if (lastSeq >= transcript.lines) return placement;

      const hasParent = !session && isRef(parent) && parent !== transcript.ref;
      if (hasParent) await this.provideParent(parent);
      if (dryRun) {
        report.added = transcript.lines - lastSeq;
        this.planned.set(transcript.ref, transcript);
        return placement;
      }
      const settings = { title: transcript.titles.at(-1), labels: labelsOf(transcript), ...(hasParent && { parent }) };
      try {
        await appendNewLines(
          this.client,
          transcript,
          { lastSeq, create: { ...NO_RESETS, ...settings } },
          (added, seq) => {
            report.added += added;
            this.bar.update(seq);
          },
        );
        return placement;
      } catch (error) {
        if (!isSessionlogError(error, 'SEQ_CONFLICT') || conflicts === MAX_CONFLICTS) throw error;
      }
    }
  }

  /** A session cannot get its parent later. So a parent whose file has yet to be imported begins empty. */
  private async provideParent(ref: string): Promise<void> {
    const { reason } = await this.client.read(ref, { generation: 'all', limit: 1, largeData: false });
    if (reason === 'erased') throw new Error(`its parent "${ref}" was erased. Erasing that with forget=true frees it`);
    if (reason === 'session_not_found' && !this.options.dryRun) await this.client.putSession(ref, NO_RESETS);
  }

  /** A title that the file never had was given here, and stays. */
  private async retitle({ transcript: { ref, titles }, session }: Placement): Promise<void> {
    const title = titles.at(-1);
    if (!session || title === undefined || title === session.title) return;
    if (session.title === null || titles.includes(session.title)) await this.client.patchSession(ref, { title });
  }
}
