#!/usr/bin/env node
import { codeOf, messageOf, printError } from './output';
import { createProgram } from './program';

const program = createProgram();

// Output that fails does not end the process: an import is finished, and servers are stopped, whoever is listening.
process.stderr.on('error', () => undefined);
process.stdout.on('error', (cause) => {
  // A reader that has seen enough, as in `sessionlog export main | head`, is no failure.
  if (codeOf(cause) !== 'EPIPE') fail(new Error(`Cannot write the result: ${messageOf(cause)}`, { cause }));
});

program.parseAsync().catch(fail);

function fail(error: unknown): void {
  printError(error, program.opts());
  process.exitCode = 1;
}
