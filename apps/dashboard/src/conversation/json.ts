import { childTexts } from '#client';

export type JsonObject = Record<string, unknown>;

export const asObject = (value: unknown): JsonObject | undefined =>
  typeof value === 'object' && value !== null && !Array.isArray(value) && !(value instanceof Number)
    ? (value as JsonObject)
    : undefined;

export const asArray = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);

export const firstString = (...values: unknown[]) => values.find((value) => typeof value === 'string');

/** Past this, laying out costs more than it helps. */
const MAX_INDENTED_CHARS = 200_000;
const TOKEN = /"(?:[^"\\]+|\\.)*"|\{\s*\}|\[\s*\]|[{}[\],:]|\s+/g;

/** Lays out valid JSON text without parsing it, which would round long numbers and drop repeated keys. */
export function indentJson(text: string): string {
  if (text.length > MAX_INDENTED_CHARS) return text;
  let depth = 0;
  const newLine = () => `\n${'  '.repeat(depth)}`;
  return text.replace(TOKEN, (token) => {
    switch (token) {
      case '{':
      case '[':
        depth++;
        return token + newLine();
      case '}':
      case ']':
        depth--;
        return newLine() + token;
      case ',':
        return token + newLine();
      case ':':
        return ': ';
      default:
        return token.trim();
    }
  });
}

/** The text that each object, list and inexact number was parsed from. */
const sources = new WeakMap<object, string>();
/** No format has its parts deeper, and each level reads the text once more. */
const MAX_DEPTH = 12;

function valueOf(text: string, depth: number): unknown {
  if (depth >= MAX_DEPTH || !/^[[{]/.test(text)) return JSON.parse(text);
  const children = childTexts(text).map((child) => parseExactly(child, depth + 1));
  if (text.startsWith('[')) return children;
  return Object.fromEntries(
    children.flatMap((name, index) => (index % 2 ? [] : [[String(name), children[index + 1]]])),
  );
}

/** Parses valid JSON so that `display` can give any part of it as it was written. */
export function parseExactly(text: string, depth = 0): unknown {
  const parsed = valueOf(text, depth);
  const value = typeof parsed === 'number' && String(parsed) !== text ? new Number(parsed) : parsed;
  if (typeof value === 'object' && value !== null) sources.set(value, text);
  return value;
}

/** A string as it is, and anything else as JSON. */
export function display(value: unknown): string {
  if (typeof value === 'string') return value;
  const source = typeof value === 'object' && value !== null && sources.get(value);
  return indentJson(source || (JSON.stringify(value) ?? ''));
}
