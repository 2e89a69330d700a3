/** The options that every command takes: `command.optsWithGlobals<GlobalOptions>()`. */
export interface GlobalOptions {
  dataDir: string;
  json: boolean;
}

export function printResult({ json }: Pick<GlobalOptions, 'json'>, result: unknown, text: string): void {
  process.stdout.write(`${json ? JSON.stringify(result) : text}\n`);
}

/** Progress goes to standard error, so that standard output holds only results. */
export function printProgress(line: string): void {
  process.stderr.write(`${line}\n`);
}

export function printError(error: unknown, { json }: Pick<GlobalOptions, 'json'>): void {
  const message = messageOf(error);
  printProgress(json ? JSON.stringify({ error: { code: codeOf(error), message } }) : `sessionlog: ${message}`);
  if (process.env.SESSIONLOG_LOG_LEVEL === 'debug') console.error(error);
}

export function count(amount: number, noun: string): string {
  return `${amount} ${noun}${amount === 1 ? '' : 's'}`;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message || (codeOf(error) ?? error.name) : String(error);
}

export function codeOf(error: unknown): string | undefined {
  const code = (error as { code?: unknown } | null)?.code;
  return typeof code === 'string' ? code : undefined;
}
