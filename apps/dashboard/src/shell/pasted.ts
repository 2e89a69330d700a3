/** A token is printable ASCII. The rest is what a terminal or a mail has put into it. */
const NOT_OF_A_TOKEN = /[^!-~]/g;
/** Its header is JSON, so it begins with the base64 of a brace. */
const JWT = /(?:eyJ|eyA|ewo|ew0)[\w-]*(?:\.[\w-]+)+/g;

/** The token in a header, a link, a line of JSON or the like, if there is one. */
export function jwtIn(pasted: string): string | undefined {
  const [token, ...others] = pasted.replace(NOT_OF_A_TOKEN, '').match(JWT) ?? [];
  if (others.some((other) => other !== token)) throw new Error('That has several tokens. Paste only one.');
  return token;
}
