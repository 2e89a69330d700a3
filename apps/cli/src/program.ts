import { Command } from 'commander';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { addClientCommands } from './client';
import { addOperatorCommands } from './commands';
import { addDemoCommand } from './demo';

export function createProgram(): Command {
  const manifest = readFileSync(join(__dirname, '../../../../package.json'), 'utf8');
  const program = new Command('sessionlog')
    .description('The session log for AI-agent platforms.')
    .version((JSON.parse(manifest) as { version: string }).version)
    .option('--data-dir <dir>', 'where a local deployment keeps its data and secrets', '.sessionlog')
    .option('--json', 'print results as JSON', false)
    .configureHelp({ showGlobalOptions: true })
    .showHelpAfterError('(add --help for usage)');

  addOperatorCommands(program);
  addClientCommands(program);
  addDemoCommand(program);
  return program;
}
