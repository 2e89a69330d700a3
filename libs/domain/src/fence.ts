import { isRecord } from './names';

export interface NewEvent {
  readonly type: string;
  readonly role?: string;
  readonly id?: string;
  readonly system?: boolean;
  /** The caller's own. Nothing goes by it. */
  readonly time?: string;
  readonly blobs?: readonly string[];
  /** The blob that holds its data. `data` is then null. */
  readonly data_blob?: string;
  /** For an event with `data_blob`: what `isRunnerEntry` says of the blob's data. It is not stored. */
  readonly runnerEntry?: boolean;
  readonly redacted?: true;
  /** JSON text in UTF-8, exactly as it was sent. */
  readonly data: Buffer;
}

/** The ids of all the blobs that an event names. */
export function blobsOf({ blobs = [], data_blob }: Omit<NewEvent, 'data'>): readonly string[] {
  return data_blob === undefined ? blobs : [data_blob, ...blobs];
}

/** What a batch without the lease is, from the holder's point of view. */
export type Intrusion = 'user_turn' | 'system' | 'runner_entries' | 'foreign_write';

/**
 * Reads an event's data, of which it need only give the members with these names, two objects deep, and arrays without
 * their items. Building all of a large value would take seconds.
 */
export type Outline = (data: Buffer, names: ReadonlySet<string>) => unknown;

const MEMBERS = new Set(
  'message role content toolCallId toolName isError command output cancelled truncated'.split(' '),
);

const isFilled = (value: unknown) => typeof value === 'string' && value.trim() !== '';

const wellFormed = new Map<string | undefined, (message: Record<string, unknown>) => boolean>([
  ['assistant', ({ content }) => typeof content === 'string' || Array.isArray(content)],
  [
    'toolResult',
    ({ toolCallId, toolName, isError, content }) =>
      isFilled(toolCallId) && isFilled(toolName) && typeof isError === 'boolean' && Array.isArray(content),
  ],
  [
    'bashExecution',
    ({ command, output, cancelled, truncated }) =>
      isFilled(command) &&
      typeof output === 'string' &&
      typeof cancelled === 'boolean' &&
      typeof truncated === 'boolean',
  ],
]);

/** What a runner's own tools and hooks write, without knowing of its lease. */
export function isRunnerEntry(event: NewEvent, outline: Outline): boolean {
  const isWellFormed = wellFormed.get(event.role);
  if (event.type !== 'message' || !isFilled(event.id) || !isWellFormed) return false;

  const data = outline(event.data, MEMBERS);
  if (!isRecord(data)) return false;
  const message = isRecord(data.message) ? data.message : data;
  return (message.role ?? event.role) === event.role && isWellFormed(message);
}

export function classify(events: readonly NewEvent[], outline: Outline): Intrusion {
  const active = events.filter((event) => !event.system);
  if (active.length === 0) return 'system';
  if (active.some((event) => event.type === 'message' && event.role === 'user')) return 'user_turn';
  return active.every((event) => event.runnerEntry ?? isRunnerEntry(event, outline))
    ? 'runner_entries'
    : 'foreign_write';
}
