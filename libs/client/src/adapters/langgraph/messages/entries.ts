import type { SerializerProtocol } from '@langchain/langgraph-checkpoint';
import type { MirroredEvent } from '../../shared/mirror';
import type { RawNewEvent } from '../../shared/writing';
import { pack, unpack, type Packed } from '../packing';
import { EVENT, eventOf, recordOf } from '../records';
import { printOf, roleOf, toJson, type Fields, type Form } from './forms';

/** The first letter of a key. Keys are in events' ids, which a redaction keeps. */
export const KEY = {
  message: 'm',
  /** A message that came without an id. Lists mostly hold a variant of it, which has one. */
  loose: 'l',
  /** A message with the id of an earlier one. */
  edit: 'e',
  variant: 'v',
  /** A variant in a `Send`. An edge runs the reducer on a copy of the state, so its id is not the one that will last. */
  sent: 's',
  list: 'n',
} as const;

/** One form of one message. */
export interface Entry {
  readonly key: string;
  /** For a variant, the entry that has the text. */
  readonly origin?: Entry;
  /** For an edit, the key of the first message with its id. */
  readonly edits?: string;
  readonly event: MirroredEvent;
}

/** What the serializer leaves readable is `message`, which is where previews, search and the dashboard look. */
type MessageRecord = { kind: string } & ({ message: Fields } | { packed: Packed });
type VariantRecord = { kind: string; changes: Packed };
type Changes = [set: Fields, unset: string[]];

export type PrintedForm = Form & { readonly print: string };

export function isRedacted({ event, origin }: Entry): boolean {
  return Boolean(event.redacted || origin?.event.redacted);
}

export function withPrint(form: Form | PrintedForm): PrintedForm {
  return 'print' in form ? form : { ...form, print: printOf(form) };
}

export async function messageEvent(serde: SerializerProtocol, id: string, form: Form): Promise<RawNewEvent> {
  const { kind, fields } = form;
  const packed = await pack(serde, fields);
  const isReadable = 'json' in packed && JSON.stringify(packed.json) === JSON.stringify(fields);
  const record: MessageRecord = isReadable ? { kind, message: fields } : { kind, packed };
  return { ...eventOf(EVENT.message, id, record), role: roleOf(form) };
}

export async function variantEvent(
  serde: SerializerProtocol,
  [key, originKey]: [string, string],
  { fields: before }: Form,
  { kind, fields }: Form,
): Promise<RawNewEvent> {
  const set = Object.entries(fields).filter(([name, value]) => JSON.stringify(value) !== JSON.stringify(before[name]));
  const changes: Changes = [
    Object.fromEntries(set),
    Object.keys(before).filter((name) => !Object.hasOwn(fields, name)),
  ];
  const record: VariantRecord = { kind, changes: await pack(serde, changes) };
  return eventOf(EVENT.variant, `${key} ${originKey}`, record);
}

/** `origin` is the form that a variant differs from. It throws for an event that is redacted. */
export async function decodeForm(
  serde: SerializerProtocol,
  ref: string,
  event: MirroredEvent,
  origin?: Form,
): Promise<Form> {
  const unpackJson = async <Json>(packed: Packed) => (await toJson(await unpack(serde, packed))) as Json;
  if (!origin) {
    const record = recordOf<MessageRecord>(ref, event);
    return {
      kind: record.kind,
      fields: 'message' in record ? record.message : await unpackJson<Fields>(record.packed),
    };
  }
  const { kind, changes } = recordOf<VariantRecord>(ref, event);
  const [set, unset] = await unpackJson<Changes>(changes);
  const kept = Object.entries(origin.fields).filter(([name]) => !unset.includes(name));
  return { kind, fields: { ...Object.fromEntries(kept), ...set } };
}
