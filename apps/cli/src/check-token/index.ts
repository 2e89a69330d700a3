import type { Command } from 'commander';
import type { GlobalOptions } from '../output';

export function addCheckTokenCommand(program: Command): void {
  program
    .command('check-token')
    .description('say which tenant, principal and scopes a token gets; exits with 1 and the reason if it is refused')
    .argument('<token>', 'the token, or - to read it from standard input')
    .action(async (token: string) =>
      (await import('./check-token.js')).checkToken(token, program.opts<GlobalOptions>()),
    );
}
