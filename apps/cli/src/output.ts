/** The options that every command takes: `command.optsWithGlobals<GlobalOptions>()`. */
export interface GlobalOptions {
  dataDir: string;
  json: boolean;
}

/** A failure that ends the command with an exit code of its own. Any other error ends it with 1. */
export class ExitError extends Error {
  constructor(
    message: string,
    readonly exitCode: number,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

export function printResult({ json }: Pick<GlobalOptions, 'json'>, result: unknown, text: string): void {
  process.stdout.write(`${json ? JSON.stringify(result) : text}\n`);
}

/** Progress goes to standard error, so that standard output holds only results. */
export function printProgress(line: string): void {
  process.stderr.write(`${line}\n`);
}

/** Prints why a command failed, and returns its exit code. */
export function printError(error: unknown, { json }: Partial<GlobalOptions>): number {
  const message = messageOf(error);
  printProgress(json ? JSON.stringify({ error: { code: codeOf(error), message } }) : `sessionlog: ${message}`);
  if (process.env.SESSIONLOG_LOG_LEVEL === 'debug') console.error(error);
  return error instanceof ExitError ? error.exitCode : 1;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message || (codeOf(error) ?? error.name) : String(error);
}

export function codeOf(error: unknown): string | undefined {
  const code = (error as { code?: unknown } | null)?.code;
  return typeof code === 'string' ? code : undefined;
}
