import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { generateKeyring, parseKeyring, retireKey, rotateKeyring } from './keyring';
import { KeysInFile } from './keys';

const keyring = generateKeyring();

describe('a keyring', () => {
  it('retires neither an active key nor an unknown one', () => {
    expect(() => retireKey(keyring, keyring.binding[0].kid)).toThrow('active key');
    expect(() => retireKey(keyring, 'misspelt')).toThrow('no key misspelt');
  });

  it.each([
    [JSON.stringify(keyring).slice(0, -1), /^The keyring is not JSON\.$/],
    [JSON.stringify({ ...keyring, format: 2 }), '"format": 1'],
    [JSON.stringify({ ...keyring, binding: [] }), '"binding"'],
    [JSON.stringify({ ...keyring, signing: [{ kid: 'weak', secret: 'password' }] }), '32-byte'],
  ])('that is malformed is refused (%#)', (text, complaint) => {
    expect(() => parseKeyring(text)).toThrow(complaint);
  });
});

it('a keyring file is followed, and its last keys stay in force while it is broken', () => {
  const folder = mkdtempSync(join(tmpdir(), 'keyring-'));
  const [file, onError, rotated] = [join(folder, 'keys.json'), jest.fn(), rotateKeyring(keyring)];
  jest.useFakeTimers();
  try {
    writeFileSync(file, JSON.stringify(keyring));
    const keys = new KeysInFile(file, onError);
    const afterWriting = (text: string) => {
      writeFileSync(file, text);
      jest.advanceTimersByTime(1000);
      return keys.current();
    };
    expect(afterWriting('{')).toEqual(keyring);
    expect(onError).toHaveBeenCalledTimes(1);
    expect(afterWriting(JSON.stringify(rotated))).toEqual(rotated);
  } finally {
    jest.useRealTimers();
    rmSync(folder, { recursive: true });
  }
});
