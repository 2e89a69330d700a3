import { withPrint, type PrintedForm } from './entries';
import { revive, isPlainObject, serialize, type Form } from './forms';

// Each step hands over the whole conversation, and each turn asks for it again. In the serializer, that took a quarter
// of a turn's CPU. So a message goes through it once, and is from then on compared and copied. A graph may change any
// message in place, so identity proves nothing.

/** All that an object holds, in a row: its prototypes, names, lengths and values. */
type Likeness = readonly unknown[];

interface Original {
  /** Never handed out. */
  readonly message: object;
  readonly likeness: Likeness;
}

const MAX_DEPTH = 32;

const seen = new WeakMap<object, { readonly likeness: Likeness; readonly form: PrintedForm }>();
const originals = new WeakMap<Form, Original>();

const isObject = (value: unknown): value is object => typeof value === 'object' && value !== null;

/** Copies the messages before the first wait. */
export async function formsOf(messages: readonly unknown[]): Promise<PrintedForm[]> {
  const known = messages.map((message) => {
    const before = isObject(message) ? seen.get(message) : undefined;
    return before && isLike(message, before.likeness) ? before.form : undefined;
  });
  const others = messages.filter((_, index) => !known[index]);
  const likenesses = others.map(likenessOf);
  const made = (await serialize(others)).map(withPrint);
  for (const [index, form] of made.entries()) {
    const [message, likeness] = [others[index], likenesses[index]];
    if (isObject(message) && likeness) seen.set(message, { likeness, form });
  }
  let next = 0;
  return known.map((form) => form ?? (made[next++] as PrintedForm));
}

/** New objects each time, since a graph may change them. */
export async function messagesOf(forms: readonly Form[]): Promise<unknown[]> {
  const copies = forms.map(copyFor);
  const others = forms.filter((_, index) => !copies[index]);
  const made = (await revive(others)).map((message, index) => {
    const [form, likeness] = [others[index] as Form, likenessOf(message)];
    if (!isObject(message) || !likeness) return message;
    originals.set(form, { message, likeness });
    const copy = copyFor(form);
    if (!copy) originals.delete(form);
    return copy ?? message;
  });
  let next = 0;
  return copies.map((copy) => copy ?? made[next++]);
}

/** Undefined too for a class that does not make the same message again from the arguments that it has kept. */
function copyFor(form: Form): object | undefined {
  const original = originals.get(form);
  if (!original) return undefined;
  const { message, likeness } = original;
  const copy: object = isData(message)
    ? copyOf(message)
    : (Reflect.construct(message.constructor, [copyOf(Reflect.get(message, 'lc_kwargs'))]) as object);
  if (!isLike(copy, likeness)) return undefined;
  seen.set(copy, { likeness, form: withPrint(form) });
  return copy;
}

const isData = (value: object) => Array.isArray(value) || isPlainObject(value);

function copyOf<Value>(value: Value): Value {
  if (Array.isArray(value)) return value.map(copyOf) as Value;
  if (!isObject(value)) return value;
  const copy = { ...value } as Record<string, unknown>;
  for (const name of Object.keys(copy)) copy[name] = copyOf(copy[name]);
  return copy as Value;
}

/** Undefined if the message holds anything but arrays, plain objects and primitive values. */
function likenessOf(message: unknown): Likeness | undefined {
  const likeness: unknown[] = [];
  return walk(message, (part) => likeness.push(part) > 0) ? likeness : undefined;
}

function isLike(message: unknown, likeness: Likeness): boolean {
  let next = 0;
  return walk(message, (part) => part === likeness[next++]);
}

/** Whether it came to the end, with `accept` taking each part. */
function walk(value: unknown, accept: (part: unknown) => boolean, depth = 0): boolean {
  if (!isObject(value)) return typeof value !== 'function' && accept(value);
  if (depth === MAX_DEPTH || (depth > 0 && !isData(value)) || !accept(Object.getPrototypeOf(value))) return false;
  const names = Array.isArray(value) ? [] : Object.keys(value);
  const members: unknown[] = Array.isArray(value) ? value : Object.values(value);
  if (!accept(members.length) || !names.every(accept)) return false;
  for (const member of members) if (!walk(member, accept, depth + 1)) return false;
  return true;
}
