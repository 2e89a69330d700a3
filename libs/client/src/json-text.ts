// Finds the source text of values in JSON that `JSON.parse` has already accepted, which is why nothing here validates.

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** The value, or undefined if the text is not JSON. */
export function tryParse(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** The text of a member of a valid JSON object. Of two with one name the last counts, as in `JSON.parse`. */
export function memberText(object: string, name: string): string | undefined {
  const children = childTexts(object);
  for (let index = children.length - 2; index >= 0; index -= 2) {
    if (JSON.parse(children[index] ?? '') === name) return children[index + 1];
  }
  return undefined;
}

/** The text of each element of an array. An object gives its names and values in turn. */
export function childTexts(container: string): string[] {
  const children: string[] = [];
  let depth = 0;
  let start = 0;
  const cut = (end: number) => {
    const child = container.slice(start, end).trim();
    if (child) children.push(child);
    start = end + 1;
  };
  for (let at = 0; at < container.length; at++) {
    switch (container.charAt(at)) {
      case '"':
        at = closingQuote(container, at);
        break;
      case '{':
      case '[':
        if (depth++ === 0) start = at + 1;
        break;
      case '}':
      case ']':
        if (--depth === 0) cut(at);
        break;
      case ',':
      case ':':
        if (depth === 1) cut(at);
    }
  }
  return children;
}

function closingQuote(text: string, opening: number): number {
  for (let at = text.indexOf('"', opening + 1); at !== -1; at = text.indexOf('"', at + 1)) {
    let backslashes = 0;
    while (text[at - 1 - backslashes] === '\\') backslashes++;
    if (backslashes % 2 === 0) return at;
  }
  return text.length;
}
