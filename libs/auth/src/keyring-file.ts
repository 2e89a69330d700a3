import { readFileSync } from 'node:fs';
import { type Keyring, parseKeyring } from './keyring';

const REREAD_MS = 250;

/** Gives the keys of the moment. The value changes identity only when the keys change. */
export type KeyringSource = () => Keyring;

/** Follows a file, so that a rotation needs no restart. While the file is unreadable, its last keys stay in force. */
export function keyringFile(path: string, onError: (error: unknown) => void): KeyringSource {
  let text = readFileSync(path, 'utf8');
  let keyring = parseKeyring(text);
  let readAtMs = performance.now();

  return () => {
    if (performance.now() - readAtMs < REREAD_MS) return keyring;
    readAtMs = performance.now();
    try {
      const current = readFileSync(path, 'utf8');
      if (current !== text) [keyring, text] = [parseKeyring(current), current];
    } catch (error) {
      onError(error);
    }
    return keyring;
  };
}
