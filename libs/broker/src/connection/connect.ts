import { checkServerIdentity, type PeerCertificate } from 'node:tls';
import { type Authenticator, connect, type ConnectionOptions, ErrorCode, type NatsError, type TlsOptions } from 'nats';
import { Misconfigured } from '#domain';
import type { Logger, NatsLogin } from '../host';
import { explainFailure } from './failures';
import { readAuthorities, readClientCertificate, readCreds, readNkey } from './login-files';
import { explainSilence } from './silence';
import type { Dial } from './uplink';

const CONNECT_TIMEOUT_MS = 5000;

/** `urls` is a comma-separated list, whose first has the scheme and the user for all. A connection reconnects for ever. */
export function dialerOf(urls: string, name: string, login: NatsLogin, logger: Logger): Dial {
  const servers = urls.split(',').map((url) => parseUrl(url.trim())) as [URL, ...URL[]];
  const { credsFile, nkeyFile, caFile, certFile, tlsFirst } = login;
  const readKey = credsFile ? () => readCreds(credsFile) : nkeyFile && (() => readNkey(nkeyFile));
  const key = readKey && renewed(readKey, logger);
  const usesTls = servers[0].protocol === 'tls:' || caFile || certFile || tlsFirst;
  const tls = tlsOf(servers, login, logger);

  const options: ConnectionOptions = {
    name,
    ...userOf(servers[0]),
    ...(login.token && { token: login.token }),
    ...(key && { authenticator: ((nonce) => key()(nonce)) satisfies Authenticator }),
    ...(usesTls && { tls }),
    maxReconnectAttempts: -1,
    reconnectTimeWait: 200,
    ignoreAuthErrorAbort: true,
    timeout: CONNECT_TIMEOUT_MS,
    pingInterval: 3000,
    maxPingOut: 3,
    noAsyncTraces: true,
  };
  return (nodes) =>
    connect({ ...options, servers: [...new Set([...servers.map(({ host }) => host), ...nodes])] }).catch(
      async (error: NatsError) => {
        if (error.code === String(ErrorCode.Timeout)) throw await explainSilence(servers[0], tls, login);
        throw explainFailure(error, login, servers[0]);
      },
    );
}

/** A bare / in a token or a password ends the host early, and part of the secret would be looked up and logged. */
function parseUrl(text: string): URL {
  const url = URL.canParse(text) ? new URL(text) : null;
  if (url && !`${url.pathname}${url.search}${url.hash}`.includes('@')) return url;
  throw new Misconfigured('SESSIONLOG_NATS_URL must have each /, ? and # of its login written as %2F, %3F and %23.');
}

/** To NATS's own tools a name without a password is a token. It may also be a user who has none, so it goes as both. */
function userOf({ username, password }: URL) {
  if (!username) return {};
  try {
    const [user, pass] = [decodeURIComponent(username), decodeURIComponent(password)];
    return { user, pass, ...(!pass && { token: user }) };
  } catch {
    throw new Misconfigured('SESSIONLOG_NATS_URL must have each % of its user and password written as %25.');
  }
}

function tlsOf(servers: URL[], { caFile, certFile, keyFile, tlsFirst }: NatsLogin, logger: Logger): TlsOptions {
  const authorities = caFile ? renewed(() => readAuthorities(caFile), logger) : null;
  const own = certFile && keyFile ? renewed(() => readClientCertificate(certFile, keyFile), logger) : null;
  // The client reads these members for each connection, and hands all of them to Node.
  const options = {
    handshakeFirst: tlsFirst,
    checkServerIdentity: identityCheck(servers),
    get ca() {
      return authorities?.().ca;
    },
    get cert() {
      return own?.().cert;
    },
    get key() {
      return own?.().key;
    },
  };
  return options;
}

/**
 * The client does not tell Node which IP address it has dialled, and Node then expects a certificate for "localhost".
 * Such a server must instead have one for a host of the list.
 */
function identityCheck(servers: URL[]) {
  const listed = servers.map(({ hostname }) => hostname.replace(/^\[|\]$/g, ''));
  if (listed.some((host) => /^(127\.[\d.]+|::1)$/.test(host))) listed.push('localhost');
  return (name: string, certificate: PeerCertificate): Error | undefined => {
    const faults = (name === 'localhost' ? listed : [name]).map((host) => checkServerIdentity(host, certificate));
    return faults.includes(undefined) ? undefined : faults[0];
  };
}

/** Reads a file now, and again at each use, so that a renewed one needs no restart. A bad one leaves the last in force. */
function renewed<T>(read: () => T, logger: Logger): () => T {
  let [last, complaint] = [read(), ''];
  return () => {
    try {
      [last, complaint] = [read(), ''];
    } catch (error) {
      const { message } = error as Error;
      if (message !== complaint) logger.warn({}, `${message} Its earlier content is used.`);
      complaint = message;
    }
    return last;
  };
}
