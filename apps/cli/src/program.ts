import { Command } from 'commander';
import { version } from 'sessionlog/package.json';
import { parseFolder } from './arguments';
import { addCheckTokenCommand } from './check-token';
import { addClientCommands } from './client';
import { addOperatorCommands } from './commands';
import { addDemoCommand } from './demo';
import { printError } from './output';

export function createProgram(): Command {
  const program = new Command('sessionlog')
    .description('The session log for AI-agent platforms.')
    .version(version)
    .option('--data-dir <dir>', 'where a local deployment keeps its data and secrets', parseFolder, '.sessionlog')
    .option('--json', 'print results as JSON', false)
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({ outputError: printUsageError });

  addOperatorCommands(program);
  addCheckTokenCommand(program);
  addClientCommands(program);
  addDemoCommand(program);
  return program;
}

function printUsageError(text: string): void {
  const mistake = text
    .replace(/^error: /, '')
    .trim()
    .replaceAll('\n', ' ');
  // Parsing has stopped at the mistake, which may come before --json.
  printError(`${mistake} (add --help for usage)`, { json: process.argv.includes('--json') });
}
