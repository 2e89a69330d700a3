export * from './access';
export * from './auth-settings';
export * from './auth.module';
export * from './caller';
export * from './keyring';
export * from './keys';
export * from './sign-token';
export * from './token-verifier';
