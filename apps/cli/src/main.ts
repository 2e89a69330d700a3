#!/usr/bin/env node
import { printError } from './output';
import { createProgram } from './program';

// A reader that has seen enough, as in `sessionlog export main | head`, is no failure.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') throw error;
  process.exit();
});

const program = createProgram();
program.parseAsync().catch((error: unknown) => {
  process.exitCode = printError(error, program.opts());
});
