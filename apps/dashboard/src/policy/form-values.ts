import { asObject } from '../conversation/json';
import { SETTINGS, type Setting } from './settings';

/** The form's text by setting. An absent one inherits the deployment's default, and an empty one is null. */
export type FormValues = Partial<Record<string, string>>;
type Value = string | number | boolean | null;

export function formValuesOf(policy: object): FormValues {
  const typed: FormValues = {};
  for (const { section, name } of SETTINGS) {
    const holder = section === 'quota' ? policy : asObject(policy)?.[section];
    const value = asObject(holder)?.[name] as Value | undefined;
    if (value !== undefined && (value !== null || section !== 'quota')) typed[name] = String(value ?? '');
  }
  return typed;
}

/** What is wrong with the text, if anything. A typo must never be sent: as JSON, NaN is null, which means "for ever". */
export function faultOf({ input }: Setting, text: string | undefined): string | undefined {
  if (text === undefined) return undefined;
  if (input.kind === 'time-zone' && text.trim() === '') return 'Enter a time zone.';
  if (input.kind !== 'number' || (input.blank && text.trim() === '')) return undefined;
  const value = Number(text);
  if (text.trim() === '' || !Number.isFinite(value)) return 'Enter a number.';
  if (input.whole && !Number.isInteger(value)) return 'Enter a whole number.';
  if (input.zero ? value < 0 : value <= 0) return input.zero ? 'Enter 0 or more.' : 'Enter more than 0.';
  return input.max !== undefined && value > input.max ? `Enter ${input.max} or less.` : undefined;
}

function valueOf({ input }: Setting, text: string): Value {
  if (input.kind === 'flag') return text === 'true';
  if (input.kind === 'number') return text.trim() === '' ? null : Number(text);
  return text.trim();
}

/** As they will read once they are saved: “48.0” is “48”. */
export function asSaved(typed: FormValues): FormValues {
  return Object.fromEntries(
    SETTINGS.map((setting) => {
      const text = typed[setting.name];
      return [setting.name, text && String(valueOf(setting, text) ?? '')];
    }),
  );
}

export const changedSettings = (saved: FormValues, typed: FormValues) =>
  SETTINGS.filter(({ name }) => saved[name] !== typed[name]);

/** Only what differs from `saved`, so that it can be laid over a policy that somebody else has saved since. */
export const editsOf = (saved: FormValues, typed: FormValues): FormValues =>
  Object.fromEntries(changedSettings(saved, typed).map(({ name }) => [name, typed[name]]));

/** The body of the PUT. It names only the members that changed, so that another admin's edit of the others stands. */
export function updateOf(saved: FormValues, typed: FormValues): Record<string, unknown> {
  const update: Record<string, unknown> = {};
  for (const { section, name } of changedSettings(saved, typed)) {
    const fields = SETTINGS.flatMap((setting) => {
      const text = typed[setting.name];
      return setting.section === section && text !== undefined ? [[setting.name, valueOf(setting, text)] as const] : [];
    });
    if (section === 'quota') update[name] = Object.fromEntries(fields)[name] ?? null;
    else update[section] = fields.length > 0 ? Object.fromEntries(fields) : null;
  }
  return update;
}
