import { Refused } from '#domain';

/** `detail` is for whoever has sent the token. `explanation` may quote its claims and the settings, and is the operator's. */
export class BadToken extends Refused {
  constructor(
    detail: string,
    readonly explanation = '',
  ) {
    super({ code: 'UNAUTHENTICATED', detail });
  }
}

export const unauthenticated = (detail: string) => new BadToken(detail);

export function badClaim(name: string, value: unknown, expected: string): BadToken {
  const found = value === undefined ? 'missing' : JSON.stringify(value);
  return new BadToken(
    `The token's "${name}" claim is missing or not accepted.`,
    `It is ${found}, and must be ${expected}.`,
  );
}

export function expired(atMs: number): BadToken {
  return new BadToken('The token has expired.', `Its "exp" is ${new Date(atMs).toUTCString()}.`);
}
