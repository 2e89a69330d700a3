import { readFile } from 'node:fs/promises';
import { Misconfigured } from '#domain';

const QUERY = /\?([^#]*)/;
const FILES = ['sslrootcert', 'sslcert', 'sslkey'];
/** What libpq takes `sslrootcert` to mean by this word: the authorities that the machine trusts. */
const SYSTEM = 'system';

const UNTRUSTED = /^(UNABLE_TO_(GET_ISSUER|VERIFY_LEAF)|(DEPTH_ZERO_)?SELF_SIGNED_CERT)/;

/** `URL` cannot parse one that has a socket's folder in place of a host. Of two values, the driver takes the last. */
export function parametersOf(url: string): Record<string, string | undefined> {
  return Object.fromEntries(new URLSearchParams(QUERY.exec(url)?.[1]));
}

/** What the services check, by libpq's name for it. Undefined if the URL leaves that to `PGSSLMODE`. */
function modeOf(url: string): 'disable' | 'require' | 'verify-ca' | 'verify-full' | undefined {
  const given = parametersOf(url);
  const { sslmode, sslrootcert, ssl } = given;
  if (sslmode === 'disable') return 'disable';
  if (sslrootcert === SYSTEM) return 'verify-full';
  if (given.uselibpqcompat === 'true') {
    if (sslmode === 'verify-ca' || (sslmode === 'require' && sslrootcert)) return 'verify-ca';
    if (sslmode === 'require' || sslmode === 'prefer') return 'require';
  } else if (sslmode === 'no-verify') return 'require';
  if (sslmode || FILES.some((name) => given[name])) return 'verify-full';
  if (ssl === 'no-verify') return 'require';
  return ssl === 'true' || ssl === '1' ? 'verify-full' : undefined;
}

/**
 * The driver checks the certificate and its name under `prefer`, `require` and `verify-ca` too. It prints a warning
 * about that among our JSON logs, and its next major version will check less. So it is told in so many words.
 */
export function driverUrl(url: string): string {
  if (modeOf(url) !== 'verify-full') return url;
  const noFile = parametersOf(url).sslrootcert === SYSTEM ? '&sslrootcert=' : '';
  return url.replace(QUERY, `$&&sslmode=verify-full${noFile}`);
}

/** The parameters that make psql and other users of libpq check what the services check, as far as they can. */
export function libpqParameters(url: string): Record<string, string> {
  const [sslmode, given] = [modeOf(url), parametersOf(url)];
  if (!sslmode) return {};
  if (sslmode === 'disable' || sslmode === 'require') return { sslmode };
  if (given.sslrootcert) return { sslmode, sslrootcert: given.sslrootcert };
  // libpq trusts no authority of its own accord, and would not connect at all.
  return { sslmode: given.sslmode === 'verify-full' ? 'verify-full' : 'require' };
}

export async function refuseUnusableTls(url: string): Promise<void> {
  const given = parametersOf(driverUrl(url));
  if (modeOf(url) === 'verify-ca' && !given.sslrootcert)
    throw new Misconfigured('SESSIONLOG_DATABASE_URL needs sslrootcert, for sslmode=verify-ca with uselibpqcompat.');
  for (const name of FILES) {
    const file = given[name];
    if (!file) continue;
    await readFile(file).catch(({ code }: NodeJS.ErrnoException) => {
      // Somebody may have put the key itself where its path belongs.
      throw new Misconfigured(`The file that ${name} names in SESSIONLOG_DATABASE_URL cannot be read (${code}).`);
    });
  }
}

/** A service would otherwise wait for ever for a server that it can never accept. */
export function explainTlsFailure(error: NodeJS.ErrnoException): never {
  const { code = '', message } = error;
  const remedy = remedyFor(code, message);
  throw remedy ? new Misconfigured(`TLS to Postgres failed: ${message}. ${remedy}`, { cause: error }) : error;
}

function remedyFor(code: string, message: string): string | null {
  if (UNTRUSTED.test(code))
    return "In SESSIONLOG_DATABASE_URL, sslrootcert must name a PEM file, in UTF-8, with its authority's certificate.";
  if (code === 'ERR_TLS_CERT_ALTNAME_INVALID')
    return 'Use a name that the certificate has, or add uselibpqcompat=true&sslmode=verify-ca to check only its authority.';
  if (code.startsWith('ERR_OSSL_'))
    return 'In SESSIONLOG_DATABASE_URL, sslcert and sslkey must name a certificate and its key, in PEM without a passphrase.';
  if (message.includes('does not support SSL'))
    return 'Every sslmode but "disable" demands TLS, in SESSIONLOG_DATABASE_URL and in PGSSLMODE.';
  return null;
}
