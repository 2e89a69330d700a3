export * from './access';
export * from './authenticator';
export * from './caller';
export * from './keyring';
export * from './keyring-file';
export * from './rate-limiter';
export * from './revocations';
export { signToken, type TokenRequest } from './sign-token';
export { type OidcSettings, TokenVerifier } from './token-verifier';
