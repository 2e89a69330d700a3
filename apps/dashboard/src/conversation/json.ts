export type JsonObject = Record<string, unknown>;

export const asObject = (value: unknown): JsonObject | undefined =>
  typeof value === 'object' && value !== null && !Array.isArray(value) ? (value as JsonObject) : undefined;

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
