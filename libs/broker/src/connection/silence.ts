import { once } from 'node:events';
import { connect, type Socket } from 'node:net';
import { connect as connectTls, type ConnectionOptions } from 'node:tls';
import type { NatsLogin } from '../host';
import { REFUSED_CERTIFICATE, refusedCertificate } from './failures';

const DEFAULT_PORT = 4222;
const PATIENCE_MS = 2000;

/**
 * The client reports a mere timeout for a server that hangs up during the login. So this goes through the TLS handshake
 * once more, to hear why. It sends no login.
 */
export async function explainSilence(
  { hostname, port }: URL,
  tls: ConnectionOptions,
  login: NatsLogin,
): Promise<Error> {
  const signal = AbortSignal.timeout(PATIENCE_MS);
  const socket = connect(Number(port || DEFAULT_PORT), hostname.replace(/^\[|\]$/g, '')).on('error', () => undefined);
  let secured: Socket | undefined;
  let step = 'No connection came about in time.';
  try {
    await once(socket, 'connect', { signal });
    step = 'The server sends no greeting. If it has handshake_first, set SESSIONLOG_NATS_TLS_FIRST=true.';
    const greeting = login.tlsFirst ? '' : String(await once(socket, 'data', { signal }));
    step = 'The server did not finish the login. Its log says why, such as a limit on connections (max_connections).';
    if (login.tlsFirst || greeting.includes('"tls_required":true')) {
      secured = connectTls({ ...tls, socket }).on('error', () => undefined);
      await once(secured.resume(), 'close', { signal });
    }
  } catch (error) {
    if (REFUSED_CERTIFICATE.test(String((error as { code?: unknown }).code))) return refusedCertificate(login);
  } finally {
    (secured ?? socket).destroy();
  }
  return new Error(step);
}
