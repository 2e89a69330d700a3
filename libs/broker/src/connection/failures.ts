import { ErrorCode, type Status } from 'nats';
import { Misconfigured } from '#domain';
import type { NatsLogin } from '../host';

/** OpenSSL's codes for a chain that ends at no authority that we know. */
const UNKNOWN_AUTHORITY = /^(UNABLE_TO_(VERIFY_LEAF|GET_ISSUER)|(DEPTH_ZERO_)?SELF_SIGNED|CERT_SIGNATURE_FAILURE)/;

export const REFUSED_CERTIFICATE = /^ERR_SSL_.*ALERT.*(CERTIFICATE|UNKNOWN_CA)/;

/** A failure to connect, in the words of the settings. One that no wait can mend is `Misconfigured`. */
export function explainFailure(error: unknown, login: NatsLogin, url: URL): Error {
  const { code = '', message } = error as Error & { code?: string };
  // NATS says the same while its auth callout or account resolver is down, or before it has reloaded its users.
  if (code === String(ErrorCode.AuthorizationViolation)) return new Error(describeRefusal(login, url));
  if (code === String(ErrorCode.ServerOptionNotAvailable))
    return new Misconfigured('The settings ask for TLS, which NATS does not offer.');
  if (UNKNOWN_AUTHORITY.test(code)) {
    const advice = login.caFile ? 'SESSIONLOG_NATS_CA_FILE does not have it' : 'Name it in SESSIONLOG_NATS_CA_FILE';
    return new Misconfigured(`NATS's certificate is from an unknown authority. ${advice}.`);
  }
  if (code === 'ERR_TLS_CERT_ALTNAME_INVALID')
    return new Misconfigured(`NATS's certificate is not for the host in SESSIONLOG_NATS_URL. ${message}`);
  if (code === 'ERR_SSL_WRONG_VERSION_NUMBER' && login.tlsFirst)
    return new Misconfigured('NATS greets before the TLS handshake. Unset SESSIONLOG_NATS_TLS_FIRST.');
  if (REFUSED_CERTIFICATE.test(code)) return refusedCertificate(login);
  if (code === 'CERT_HAS_EXPIRED') return new Error("NATS's certificate has expired.");
  return error as Error;
}

export function refusedCertificate({ certFile }: NatsLogin): Misconfigured {
  return new Misconfigured(
    certFile
      ? "NATS refused the certificate of SESSIONLOG_NATS_CERT_FILE. It must be for clients, and from an authority in the server's ca_file."
      : 'NATS demands a client certificate. Set SESSIONLOG_NATS_CERT_FILE and SESSIONLOG_NATS_KEY_FILE.',
  );
}

function describeRefusal({ token, credsFile, nkeyFile, certFile }: NatsLogin, { username }: URL): string {
  const ways = { URL: username, TOKEN: token, CREDS_FILE: credsFile, NKEY_FILE: nkeyFile, CERT_FILE: certFile };
  const used = Object.entries(ways).flatMap(([name, value]) => (value ? `SESSIONLOG_NATS_${name}` : []));
  return used.length > 0
    ? `NATS refused the login of ${used.join(' and ')}.`
    : 'NATS demands a login. Put a user and a password in SESSIONLOG_NATS_URL, or set SESSIONLOG_NATS_TOKEN, ' +
        'SESSIONLOG_NATS_CREDS_FILE or SESSIONLOG_NATS_NKEY_FILE.';
}

/** For what NATS refuses once the process is running. */
export function describeError({ data, permissionContext }: Status): string {
  if (permissionContext)
    return `NATS does not let this user ${permissionContext.operation === 'publish' ? 'publish' : 'subscribe'} to every subject`;
  if (data === ErrorCode.ProtocolError)
    return 'NATS refused a command or a connection. Its log names the limit or the fault';
  if (data === ErrorCode.AuthenticationExpired || data === ErrorCode.AccountExpired)
    return 'The login to NATS has expired';
  return data === ErrorCode.AuthorizationViolation ? 'NATS refused the login' : 'The login to NATS took too long';
}
