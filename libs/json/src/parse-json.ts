/** Undefined for a text that is not JSON. */
export function parseJson(text: Buffer | string | undefined): unknown {
  try {
    return JSON.parse(String(text));
  } catch {
    return undefined;
  }
}
