/** A structured field's string (RFC 8941), which is how the IETF's draft writes the header. */
const QUOTED = /^"((?:[^"\\]|\\["\\])+)"$/;

export function unquoteKey(given: string): string {
  return QUOTED.exec(given)?.[1]?.replace(/\\(.)/g, '$1') ?? given;
}

/** 0.1.0 took the quotes for a part of the key, and stored it so. */
export function quoteKey(key: string): string {
  return `"${key.replace(/["\\]/g, '\\$&')}"`;
}
