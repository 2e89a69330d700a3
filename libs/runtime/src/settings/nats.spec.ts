import { readSettings } from '.';

const read = (variables: Record<string, string>) =>
  readSettings(
    Object.fromEntries(Object.entries(variables).map(([name, value]) => [`SESSIONLOG_NATS_${name}`, value])),
  );

const URL = 'nats://nats.example.com';

it.each([
  [{ TOKEN: 'secret' }, 'SESSIONLOG_NATS_URL must be set when SESSIONLOG_NATS_TOKEN is.'],
  [
    { URL, TOKEN: 'secret', NKEY_FILE: 'a' },
    'SESSIONLOG_NATS_NKEY_FILE must be unset when SESSIONLOG_NATS_TOKEN is set.',
  ],
  [{ URL, CERT_FILE: 'a' }, 'SESSIONLOG_NATS_KEY_FILE must be set when SESSIONLOG_NATS_CERT_FILE is.'],
  [{ URL, KEY_FILE: 'a' }, 'SESSIONLOG_NATS_CERT_FILE must be set when SESSIONLOG_NATS_KEY_FILE is.'],
  [{ URL, TLS_FIRST: 'yes' }, 'SESSIONLOG_NATS_TLS_FIRST must be true or false.'],
  [{ MAX_BYTES: '10GB' }, 'SESSIONLOG_NATS_MAX_BYTES must be a whole number'],
])("refuses NATS's settings %j", (variables, message) => {
  expect(() => read(variables)).toThrow(message);
});
