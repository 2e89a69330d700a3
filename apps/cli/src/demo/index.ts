import type { Command } from 'commander';
import type { GlobalOptions } from '../output';

export function addDemoCommand(program: Command): void {
  program
    .command('demo')
    .description('fill a new tenant with a few sessions, check the four guarantees on them, and link to the dashboard')
    .action(async (_options, command: Command) => {
      const { runDemo } = await import('./run-demo.js');
      await runDemo(command.optsWithGlobals<GlobalOptions>());
    });
}
