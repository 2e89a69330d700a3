import { Option, type Command } from 'commander';
import { parseRef, parseTag, parseWholeNumber } from '../arguments';
import { appendCommand } from './append';
import { exportCommand } from './export';
import { importCommand } from './import';
import { lsCommand } from './ls';
import { tailCommand } from './tail';

export function addClientCommands(program: Command): void {
  const command = (usage: string, description: string) =>
    program
      .command(usage)
      .description(description)
      .option('--principal <name>', "act on this principal's sessions (takes the delegate or admin scope)");

  command('import <paths...>', 'import JSON Lines transcripts; a second import adds only what is new')
    .option('--ref <ref>', 'the session to import one file into', parseRef)
    .option('--dry-run', 'report what would be added, and store nothing')
    .action((paths: string[], _, self: Command) => importCommand(paths, self.optsWithGlobals()));

  command('export <ref>', "print each retained event's data, a line each; exit 3 if any is missing").action(
    (ref: string, _, self: Command) => exportCommand(ref, self.optsWithGlobals()),
  );

  command('append <ref>', 'append an event for each line of JSON on standard input')
    .option('--type <type>', 'take every line as the data of an event of this type', parseTag)
    .option('--role <role>', 'take every line as the data of an event with this role (default type: message)', parseTag)
    .option('--expected-seq <seq>', "fail unless this is the session's last seq", parseWholeNumber(0))
    .action((ref: string, _, self: Command) => appendCommand(ref, self.optsWithGlobals()));

  command('tail <ref>', 'print the events of the current generation')
    .option('-f, --follow', 'go on printing events as they arrive')
    .option('-n, --lines <count>', 'start with only the last <count> events', parseWholeNumber(0))
    .action((ref: string, _, self: Command) => tailCommand(ref, self.optsWithGlobals()));

  command('ls', 'list sessions, newest activity first')
    .option('--prefix <text>', 'only refs that start with this')
    .option('--label <key:value>', 'only sessions with this label; may be repeated', collect)
    .addOption(new Option('--availability <state>', 'only these').choices(['retained', 'partial', 'aged_out']))
    .option('--limit <count>', 'at most this many', parseWholeNumber(1))
    .action((_, self: Command) => lsCommand(self.optsWithGlobals()));
}

const collect = (value: string, earlier: string[] = []) => [...earlier, value];
