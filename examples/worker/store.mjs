// Stands for the worker's own database: a file for each session, and one with the bills.
import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

const readJson = (file) => (existsSync(file) ? JSON.parse(readFileSync(file, 'utf8')) : undefined);

/** A crash leaves the old file or the new one. */
function writeJson(file, value) {
  writeFileSync(`${file}.new`, JSON.stringify(value, null, 2));
  renameSync(`${file}.new`, file);
}

export class Store {
  constructor(folder) {
    this.sessions = join(folder, 'sessions');
    this.usage = join(folder, 'usage.json');
    mkdirSync(this.sessions, { recursive: true });
  }

  read(session) {
    return readJson(this.fileOf(session));
  }

  write(session, copy) {
    writeJson(this.fileOf(session), copy);
  }

  drop(session) {
    for (const ending of ['', '.new']) rmSync(this.fileOf(session) + ending, { force: true });
  }

  dropCopies() {
    rmSync(this.sessions, { recursive: true });
    mkdirSync(this.sessions);
  }

  /** The change's id is stored with the total, so that a run which comes again is not billed again. */
  bill(id, principal, tokens) {
    const { totals, billed } = readJson(this.usage) ?? { totals: {}, billed: [] };
    if (billed.includes(id)) return;
    const total = (Object.hasOwn(totals, principal) ? totals[principal] : 0) + tokens;
    writeJson(this.usage, { totals: { ...totals, [principal]: total }, billed: [...billed, id] });
    console.log(`${principal} has used ${total} tokens`);
  }

  fileOf(session) {
    return join(this.sessions, `${session}.json`);
  }
}
