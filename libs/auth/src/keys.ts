import { readFileSync } from 'node:fs';
import { type Keyring, parseKeyring } from './keyring';

const REREAD_MS = 250;

export abstract class Keys {
  /** The value changes identity only when the keys change. */
  abstract current(): Keyring;
}

export const fixedKeys = (keyring: Keyring): Keys => ({ current: () => keyring });

/** Follows a file, so that a rotation needs no restart. While the file is unreadable, its last keys stay in force. */
export class KeysInFile implements Keys {
  private text: string;
  private keyring: Keyring;
  private readAtMs = performance.now();

  constructor(
    private readonly path: string,
    private readonly onError: (error: unknown) => void,
  ) {
    this.text = readFileSync(path, 'utf8');
    this.keyring = parseKeyring(this.text);
  }

  current(): Keyring {
    if (performance.now() - this.readAtMs < REREAD_MS) return this.keyring;
    this.readAtMs = performance.now();
    try {
      const text = readFileSync(this.path, 'utf8');
      if (text !== this.text) [this.keyring, this.text] = [parseKeyring(text), text];
    } catch (error) {
      this.onError(error);
    }
    return this.keyring;
  }
}
