import { Option, type Command } from 'commander';
import { parseBlobId, parseRef, parseSeqs, parseTag, parseWholeNumber } from '../arguments';
import { getBlob, putBlob } from './blobs';
import { addShare, forkCommand, listShares, removeShare, stopCommand, titleCommand } from './chats';
import { lsCommand } from './ls';
import { redactCommand } from './redact';
import { searchCommand } from './search';

const THROUGH_SEQ = [
  '--through-seq <seq>',
  'the last event to include (default: the latest)',
  parseWholeNumber(1),
] as const;

/** The commands that read transcripts are loaded when they run, so that no other waits for their libraries. */
export function addClientCommands(program: Command): void {
  const command = (usage: string, description: string, parent = program) =>
    parent
      .command(usage)
      .description(description)
      .option('--principal <name>', "act on this principal's sessions (takes the delegate or admin scope)");

  command('import <paths...>', 'import transcripts, and folders of them; a second import adds only what is new')
    .option('--ref <ref>', 'the session to import one file into', parseRef)
    .option('--dry-run', 'report what would be added, and store nothing')
    .option('--keep-broken', 'store each line that is not JSON as an "unreadable" event')
    .action(async (paths: string[], _, self: Command) =>
      (await import('./import/index.js')).importCommand(paths, self.optsWithGlobals()),
    );

  command('export <ref>', "print each retained event's data, a line each; exit 3 if any is missing").action(
    async (ref: string, _, self: Command) => (await import('./export.js')).exportCommand(ref, self.optsWithGlobals()),
  );

  command('append <ref>', 'append an event for each line of JSON on standard input')
    .option('--type <type>', 'take every line as the data of an event of this type', parseTag)
    .option('--role <role>', 'take every line as the data of an event with this role (default type: message)', parseTag)
    .option('--expected-seq <seq>', "fail unless this is the session's last seq", parseWholeNumber(0))
    .action(async (ref: string, _, self: Command) =>
      (await import('./append.js')).appendCommand(ref, self.optsWithGlobals()),
    );

  command('tail <ref>', 'print the events of the current generation')
    .option('-f, --follow', 'go on printing events as they arrive')
    .addOption(
      new Option('--drafts', 'follow, and show answers while they are being written').implies({ follow: true }),
    )
    .option('-n, --lines <count>', 'start with only the last <count> events', parseWholeNumber(0))
    .action(async (ref: string, _, self: Command) =>
      (await import('./tail.js')).tailCommand(ref, self.optsWithGlobals()),
    );

  command('ls', 'list sessions, newest activity first')
    .option('--prefix <text>', 'only refs that start with this')
    .option('--label <key:value>', 'only sessions with this label; may be repeated', collect)
    .addOption(new Option('--availability <state>', 'only these').choices(['retained', 'partial', 'aged_out']))
    .addOption(new Option('--roots', 'only sessions without a parent').conflicts('parent'))
    .option('--parent <ref>', 'only the children of this session', parseRef)
    .option('--forked-from <ref>', 'only the forks of this session', parseRef)
    .option('--limit <count>', 'at most this many', parseWholeNumber(1))
    .action((_, self: Command) => lsCommand(self.optsWithGlobals()));

  command('search <words...>', 'find titles and messages that have all the words, newest first')
    .option('--ref <ref>', 'only in this session', parseRef)
    .option('--prefix <text>', 'only in sessions whose ref starts with this')
    .option('--label <key:value>', 'only in sessions with this label; may be repeated', collect)
    .option('--all', "every principal's sessions (takes the admin scope)")
    .option('--limit <count>', 'at most this many', parseWholeNumber(1), 20)
    .action((words: string[], _, self: Command) => searchCommand(words, self.optsWithGlobals()));

  command('title <ref> <title>', 'set the title of a session; "" removes it').action(
    (ref: string, title: string, _, self: Command) => titleCommand(ref, title, self.optsWithGlobals()),
  );

  command('stop <ref>', 'ask the current run to finish')
    .option('--grace <seconds>', 'how long it has to append what it has (default: 5)', parseWholeNumber(0, 60))
    .option('--epoch <epoch>', 'only if it is this run', parseWholeNumber(1))
    .action((ref: string, _, self: Command) => stopCommand(ref, self.optsWithGlobals()));

  command('fork <ref> <to>', 'copy a generation to a new session')
    .option(...THROUGH_SEQ)
    .option('--title <title>', "in place of the original's")
    .action((ref: string, to: string, _, self: Command) => forkCommand(ref, to, self.optsWithGlobals()));

  command('redact <ref>', 'destroy the data and the blobs of some events, for good')
    .argument('<seqs...>', 'the events, such as 3 or 5-9', parseSeqs)
    .option('--wait', 'until the bytes are destroyed')
    .action((ref: string, seqs: number[], _, self: Command) => redactCommand(ref, seqs, self.optsWithGlobals()));

  const blobs = program.command('blobs').description("store and fetch a session's files");
  command('put <ref> <file>', 'upload a file, or standard input for "-", and print its id', blobs)
    .option('--content-type <type>', "in place of the one that the file's name suggests")
    .action((ref: string, file: string, _, self: Command) => putBlob(ref, file, self.optsWithGlobals()));
  command('get <ref>', 'write a blob to standard output', blobs)
    .argument('<id>', "the blob's id", parseBlobId)
    .option('-o, --output <file>', 'to this file instead')
    .action((ref: string, id: string, _, self: Command) => getBlob(ref, id, self.optsWithGlobals()));

  const shares = program.command('shares').description('manage the tokens of links to a session');
  command('add <ref>', 'print a token that reads the session as it is now', shares)
    .option(...THROUGH_SEQ)
    .option('--ttl <time>', 'how long it lasts, such as 12h or 7d (default: 30d)')
    .action((ref: string, _, self: Command) => addShare(ref, self.optsWithGlobals()));
  command('list <ref>', "list a session's shares", shares).action((ref: string, _, self: Command) =>
    listShares(ref, self.optsWithGlobals()),
  );
  command('remove <ref> <id>', 'end a share', shares).action((ref: string, id: string, _, self: Command) =>
    removeShare(ref, id, self.optsWithGlobals()),
  );
}

const collect = (value: string, earlier: string[] = []) => [...earlier, value];
