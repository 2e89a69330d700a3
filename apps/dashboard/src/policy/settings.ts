export const SECTIONS = { retention: 'Retention', reset: 'Reset', quota: 'Limits, sharing and search' };

export interface Setting {
  section: keyof typeof SECTIONS;
  /** The field's name in its member of the policy. In the last section, each is a member itself. */
  name: string;
  label: string;
  help: string;
  input:
    | {
        kind: 'number';
        whole?: boolean;
        zero?: boolean;
        max?: number;
        /** What null means, if allowed. */
        blank?: string;
      }
    | { kind: 'choice'; options: Record<string, string> }
    | { kind: 'flag' }
    | { kind: 'time-zone' };
}

export const SETTINGS: Setting[] = [
  {
    section: 'retention',
    name: 'message_ttl_days',
    label: 'Keep events for (days)',
    help: 'Older events are hidden, then destroyed. Leave it empty to keep them for ever.',
    input: { kind: 'number', blank: 'For ever' },
  },
  {
    section: 'retention',
    name: 'unit',
    label: 'Expire by',
    help: 'A generation expires whole, counted from its last event.',
    input: { kind: 'choice', options: { event: 'Event', generation: 'Generation' } },
  },
  {
    section: 'retention',
    name: 'prune_grace_hours',
    label: 'Grace period (hours)',
    help: 'How long a shortened window can still be undone.',
    input: { kind: 'number', zero: true },
  },
  {
    section: 'retention',
    name: 'ledger_ttl_days',
    label: 'Keep the ledger for (days)',
    help: 'How long a session is remembered once its last event has gone.',
    input: { kind: 'number' },
  },
  {
    section: 'reset',
    name: 'mode',
    label: 'Start a new generation',
    help: 'The earlier one is archived, and stays readable.',
    input: { kind: 'choice', options: { daily: 'Daily', idle: 'When idle', none: 'Never' } },
  },
  {
    section: 'reset',
    name: 'at_hour',
    label: 'Hour of the daily reset',
    help: 'From 0 to 23.',
    input: { kind: 'number', whole: true, zero: true, max: 23 },
  },
  {
    section: 'reset',
    name: 'time_zone',
    label: 'Time zone',
    help: 'An IANA name, such as Europe/Berlin.',
    input: { kind: 'time-zone' },
  },
  {
    section: 'reset',
    name: 'idle_seconds',
    label: 'Idle limit (seconds)',
    help: 'Needed for “When idle”, and also applies to “Daily”.',
    input: { kind: 'number', blank: 'No limit' },
  },
  {
    section: 'reset',
    name: 'max_age_seconds',
    label: 'Maximum age (seconds)',
    help: 'Applies in every mode, and clears provider bindings.',
    input: { kind: 'number', blank: 'No limit' },
  },
  {
    section: 'reset',
    name: 'exempt_bound',
    label: 'Exempt bound sessions',
    help: 'Sessions bound to a provider skip daily and idle resets. Needs a maximum age.',
    input: { kind: 'flag' },
  },
  {
    section: 'quota',
    name: 'max_sessions_per_principal',
    label: 'Sessions for each principal',
    help: 'Sessions that only have a ledger entry count too.',
    input: { kind: 'number', whole: true },
  },
  {
    section: 'quota',
    name: 'max_share_days',
    label: 'Shared links last at most (days)',
    help: 'It also shortens the links that exist. 0 forbids new ones, and suspends the rest.',
    input: { kind: 'number', zero: true },
  },
  {
    section: 'quota',
    name: 'search',
    label: 'Search',
    help: 'Turning it off destroys the index, and the text that SQL logins see. Turning it on builds both again.',
    input: { kind: 'flag' },
  },
];

export function optionsOf({ input }: Setting): Record<string, string> | undefined {
  if (input.kind === 'flag') return { false: 'No', true: 'Yes' };
  return input.kind === 'choice' ? input.options : undefined;
}

export function captionOf(setting: Setting, text: string | undefined): string {
  if (text === undefined) return 'Deployment default';
  if (setting.input.kind === 'number' && text.trim() === '') return setting.input.blank ?? '';
  return optionsOf(setting)?.[text] ?? text;
}
