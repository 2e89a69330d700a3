import { randomBytes } from 'node:crypto';
import { isRecord } from '#domain';

const SECRET_BYTES = 32;

export interface Key {
  readonly kid: string;
  /** 32 random bytes in base64url. */
  readonly secret: string;
}

/** The first key of a list signs or seals. The others still verify or open, until they are retired. */
type KeyList = readonly [Key, ...Key[]];

export interface Keyring {
  readonly format: 1;
  readonly signing: KeyList;
  readonly binding: KeyList;
}

function newKey(purpose: string): Key {
  return {
    kid: `${purpose}-${randomBytes(4).toString('hex')}`,
    secret: randomBytes(SECRET_BYTES).toString('base64url'),
  };
}

export function secretOf(key: Key): Buffer {
  return Buffer.from(key.secret, 'base64url');
}

export function generateKeyring(): Keyring {
  return { format: 1, signing: [newKey('signing')], binding: [newKey('binding')] };
}

export function rotateKeyring({ signing, binding }: Keyring): Keyring {
  return { format: 1, signing: [newKey('signing'), ...signing], binding: [newKey('binding'), ...binding] };
}

export function retireKey({ signing, binding }: Keyring, kid: string): Keyring {
  if (![...signing, ...binding].some((key) => key.kid === kid)) throw new Error(`There is no key ${kid}.`);
  const without = ([active, ...others]: KeyList): KeyList => {
    if (active.kid === kid) throw new Error(`${kid} is the active key. Rotate the keys first.`);
    return [active, ...others.filter((key) => key.kid !== kid)];
  };
  return { format: 1, signing: without(signing), binding: without(binding) };
}

export function parseKeyring(json: string): Keyring {
  let value: unknown;
  try {
    value = JSON.parse(json);
  } catch {
    // The parser's own message quotes the text, and with it a secret.
    throw new Error('The keyring is not JSON.');
  }
  if (!isRecord(value) || value.format !== 1) throw new Error('The keyring must be an object with "format": 1.');
  return { format: 1, signing: keyList(value.signing, 'signing'), binding: keyList(value.binding, 'binding') };
}

function keyList(value: unknown, name: string): KeyList {
  const [first, ...rest] = Array.isArray(value) && value.every(isKey) ? value : [];
  if (!first) throw new Error(`The keyring's "${name}" must list keys with a kid and a ${SECRET_BYTES}-byte secret.`);
  return [first, ...rest];
}

function isKey(value: unknown): value is Key {
  if (!isRecord(value) || typeof value.kid !== 'string' || typeof value.secret !== 'string') return false;
  return Buffer.from(value.secret, 'base64url').length === SECRET_BYTES;
}
