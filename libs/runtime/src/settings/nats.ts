import { z } from 'zod';
import type { NatsLogin } from '#broker';
import { bad, type Given, orNull, urls, whole } from './shapes';

const loginVariables = {
  NATS_TOKEN: z.string().optional(),
  NATS_CREDS_FILE: z.string().optional(),
  NATS_NKEY_FILE: z.string().optional(),
  NATS_CA_FILE: z.string().optional(),
  NATS_CERT_FILE: z.string().optional(),
  NATS_KEY_FILE: z.string().optional(),
  NATS_TLS_FIRST: z.enum(['true', 'false'], 'true or false').optional(),
};

export const natsVariables = {
  NATS_URL: orNull(urls(['nats', 'tls'], (text) => text.split(','))),
  NATS_MAX_BYTES: orNull(whole(1, Number.MAX_SAFE_INTEGER)),
  ...loginVariables,
};

type LoginVariable = keyof typeof loginVariables;

export function natsOf(set: Given<typeof natsVariables> & { S3_BUCKET?: string }) {
  return {
    natsUrl: set.NATS_URL,
    natsLogin: loginOf(set),
    natsMaxBytes: set.NATS_MAX_BYTES,
    blobsInNats: !set.S3_BUCKET,
  };
}

function loginOf(set: Given<typeof natsVariables>): NatsLogin {
  const given = (names: string[]) => names.filter((name) => set[name as LoginVariable]);
  const [any] = given(Object.keys(loginVariables));
  if (any && !set.NATS_URL) throw bad('NATS_URL', `set when SESSIONLOG_${any} is`);

  const [way, otherWay] = given(['NATS_TOKEN', 'NATS_CREDS_FILE', 'NATS_NKEY_FILE']);
  if (otherWay) throw bad(otherWay, `unset when SESSIONLOG_${way} is set`);
  if (set.NATS_CERT_FILE && !set.NATS_KEY_FILE) throw bad('NATS_KEY_FILE', 'set when SESSIONLOG_NATS_CERT_FILE is');
  if (set.NATS_KEY_FILE && !set.NATS_CERT_FILE) throw bad('NATS_CERT_FILE', 'set when SESSIONLOG_NATS_KEY_FILE is');
  return {
    token: set.NATS_TOKEN,
    credsFile: set.NATS_CREDS_FILE,
    nkeyFile: set.NATS_NKEY_FILE,
    caFile: set.NATS_CA_FILE,
    certFile: set.NATS_CERT_FILE,
    keyFile: set.NATS_KEY_FILE,
    tlsFirst: set.NATS_TLS_FIRST === 'true',
  };
}
