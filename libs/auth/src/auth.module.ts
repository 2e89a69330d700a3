import { Module } from '@nestjs/common';
import { Logger } from '#broker';
import { Misconfigured, required } from '#domain';
import { AuthSettings } from './auth-settings';
import { parseKeyring } from './keyring';
import { fixedKeys, Keys, KeysInFile } from './keys';
import { TokenVerifier } from './token-verifier';

function openKeys(settings: AuthSettings, logger: Logger): Keys {
  const source = required(settings.keys, 'SESSIONLOG_KEYS_FILE');
  try {
    if ('json' in source) return fixedKeys(parseKeyring(source.json));
    return new KeysInFile(source.file, (err) => logger.error({ err }, 'The keys cannot be read again'));
  } catch (cause) {
    const name = 'file' in source ? 'SESSIONLOG_KEYS_FILE' : 'SESSIONLOG_KEYS';
    throw new Misconfigured(`${name} cannot be used. ${(cause as Error).message}`, { cause });
  }
}

@Module({
  providers: [{ provide: Keys, inject: [AuthSettings, Logger], useFactory: openKeys }, TokenVerifier],
  exports: [Keys, TokenVerifier],
})
export class AuthModule {}
