import { JsonPlusSerializer } from '@langchain/langgraph-checkpoint';
import { isRecord } from '../../../json-text';
import { unpack } from '../packing';

export type Fields = Record<string, unknown>;

/** A message as JSON, whichever of LangChain's ways it was given in. */
export interface Form {
  /** The name of its class, or `object` for `{ role, content }`, `pair` for `[role, content]`, `text` for a string. */
  readonly kind: string;
  readonly fields: Fields;
}

export const defaultSerde = new JsonPlusSerializer();

const NAMESPACE = ['langchain_core', 'messages'];
const CLASS = /^(Human|AI|System|Tool|Function|Chat)Message(?:Chunk)?$/;
/** Ends the kind of a message that was made with `contentBlocks`. They are kept as `content`, where search looks. */
const BLOCKS = '.blocks';
/** A class gives each message these, mostly empty. */
const METADATA = ['additional_kwargs', 'response_metadata'];
const ROLES = new Map<unknown, string>([
  ['human', 'user'],
  ['user', 'user'],
  ['ai', 'assistant'],
  ['assistant', 'assistant'],
  ['system', 'system'],
  ['developer', 'system'],
  ['tool', 'tool'],
  ['function', 'tool'],
]);

export function isPlainObject(value: unknown): value is Fields {
  if (!isRecord(value)) return false;
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

/** A string or a pair is a message only where nothing else is expected: `allowsShorthand`. */
export function isMessage(value: unknown, allowsShorthand: boolean): boolean {
  const isContent = (content: unknown) => typeof content === 'string' || Array.isArray(content);
  if (typeof value === 'string') return allowsShorthand;
  if (Array.isArray(value)) return allowsShorthand && value.length === 2 && ROLES.has(value[0]) && isContent(value[1]);
  if (!isRecord(value)) return false;
  if (classOf(value)) return true;
  const hasBody = isContent(value.content) || Array.isArray(value.tool_calls);
  return hasBody && ROLES.has(value.role ?? value.type) && isPlainObject(value) && !('toJSON' in value);
}

/** Copies the messages before the first wait. */
export async function serialize(messages: readonly unknown[]): Promise<Form[]> {
  const json = await toJson(messages);
  // The serializer gives a sentence in place of an error.
  if (!Array.isArray(json)) throw new TypeError('A message holds a value that JSON cannot, such as a BigInt');
  return json.map(formOf);
}

export function revive(forms: readonly Form[]): Promise<unknown[]> {
  return unpack(defaultSerde, { json: forms.map(jsonOf) });
}

function formOf(json: unknown): Form {
  if (Array.isArray(json)) return { kind: 'pair', fields: { role: json[0], content: json[1] } };
  if (!isRecord(json)) return { kind: 'text', fields: { content: json } };
  const kind = classOf(json);
  if (!kind) return { kind: 'object', fields: json };

  const isEmpty = (name: string, value: unknown) => METADATA.includes(name) && JSON.stringify(value) === '{}';
  const fields = Object.fromEntries(Object.entries(json.kwargs as Fields).filter((field) => !isEmpty(...field)));
  const { content_blocks: content, ...rest } = fields;
  return content && !('content' in rest) ? { kind: kind + BLOCKS, fields: { content, ...rest } } : { kind, fields };
}

function jsonOf({ kind, fields }: Form): unknown {
  if (kind === 'text') return fields.content;
  if (kind === 'pair') return [fields.role, fields.content];
  if (kind === 'object') return fields;
  const { content, ...rest } = fields;
  const kwargs = kind.endsWith(BLOCKS) ? { content_blocks: content, ...rest } : fields;
  return { lc: 1, type: 'constructor', id: [...NAMESPACE, kind.replace(BLOCKS, '')], kwargs };
}

export async function toJson(value: unknown): Promise<unknown> {
  const [, bytes] = await defaultSerde.dumpsTyped(value);
  return JSON.parse(new TextDecoder().decode(bytes));
}

/** One of a fixed few, so that it gives away nothing of an encrypted message. */
export function roleOf({ kind, fields }: Form): string {
  const className = CLASS.exec(kind.replace(BLOCKS, ''))?.[1]?.toLowerCase();
  return ROLES.get(className) ?? ROLES.get(fields.role ?? fields.type) ?? 'user';
}

export function messageIdOf({ fields }: Form): string | undefined {
  return typeof fields.id === 'string' ? fields.id : undefined;
}

/** Equal for forms that give the same message. */
export function printOf({ kind, fields }: Form): string {
  return JSON.stringify([kind, Object.entries(fields).sort(([a], [b]) => (a < b ? -1 : 1))]);
}

/** Equal for forms that say the same. */
export function bodyOf(form: Form): string {
  const { content, tool_calls: calls = [], tool_call_id: answers } = form.fields;
  return JSON.stringify([roleOf(form), content, calls, answers]);
}

/** Whether `later` has every value of `earlier`, under whichever name. A role may have become a class. */
export function keepsAllOf(earlier: Form, later: Form): boolean {
  const kept = new Set(leavesOf(later.fields));
  return leavesOf({ ...earlier.fields, role: null, type: null }).every((leaf) => kept.has(leaf));
}

function leavesOf(json: unknown): unknown[] {
  const isUndefined = isRecord(json) && json.lc === 2 && json.type === 'undefined';
  if (json === null || isUndefined) return [];
  return typeof json === 'object' ? Object.values(json).flatMap(leavesOf) : [json];
}

function classOf(value: Fields): string | undefined {
  const isSerialized = value.lc === 1 && value.type === 'constructor' && isRecord(value.kwargs);
  const path = isSerialized ? value.id : typeof value.toJSON === 'function' && value.lc_serializable && value.lc_id;
  if (!Array.isArray(path) || path.length !== 3 || NAMESPACE.some((part, index) => part !== path[index]))
    return undefined;
  return CLASS.exec(String(path[2]))?.[0];
}
