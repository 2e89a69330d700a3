/** A token is printable ASCII. The rest is a terminal's line breaks, a BOM, or the zeros of UTF-16. */
const NOT_OF_A_TOKEN = /[^!-~]/g;
/** Its header is JSON, and so begins with the base64 of a brace and a quote, a space or a line break. */
const JWT = /(eyJ|eyA|ewo|ew0)[\w-]*(\.[\w-]*)+/g;

/** The token in what was pasted, such as a whole header or a line of JSON. Text without a JWT is left to the verifier. */
export function tokenIn(pasted: string): string {
  const text = pasted.replace(NOT_OF_A_TOKEN, '');
  if (text === '') throw new Error('The token is empty.');
  const [token = text, ...others] = text.match(JWT) ?? [];
  if (others.length > 0) throw new Error(`That has ${others.length + 1} tokens. Give only the access token.`);
  return token;
}
