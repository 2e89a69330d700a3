import { Client } from 'pg';
import { driverUrl, libpqParameters } from './tls';

const URL = 'postgres://user:secret@host/database';
const tlsOf = (connectionString: string) => JSON.stringify(new Client({ connectionString }).ssl);

it.each([
  '',
  '?ssl=true',
  '?ssl=0',
  '?ssl=no-verify',
  '?sslmode=disable',
  '?sslmode=no-verify',
  '?sslmode=verify-full',
  '?sslmode=mistyped',
  '?sslmode=require&sslmode=disable',
  '?uselibpqcompat=true&sslmode=prefer',
  '?uselibpqcompat=true&sslmode=require',
  '?uselibpqcompat=true&sslmode=no-verify',
])('checks with "%s" what the driver alone would', (query) => {
  // The driver takes `true` and no options for the same.
  expect(tlsOf(driverUrl(URL + query))).toBe(tlsOf(URL + query).replace('true', '{}'));
});

it.each(['prefer', 'require', 'verify-ca'])('has the driver check everything under %s, without its warning', (mode) => {
  const warn = jest.spyOn(process, 'emitWarning');
  expect(tlsOf(driverUrl(`${URL}?sslmode=${mode}#fragment`))).toBe('{}');
  expect(warn).not.toHaveBeenCalled();
});

it.each([
  ['', {}],
  ['sslmode=disable', { sslmode: 'disable' }],
  ['ssl=true', { sslmode: 'require' }],
  ['sslmode=prefer', { sslmode: 'require' }],
  ['sslmode=no-verify&sslrootcert=ca.crt', { sslmode: 'require' }],
  ['sslmode=verify-full', { sslmode: 'verify-full' }],
  ['sslmode=require&sslrootcert=ca.crt&sslkey=own.key', { sslmode: 'verify-full', sslrootcert: 'ca.crt' }],
  ['uselibpqcompat=true&sslmode=require&sslrootcert=ca.crt', { sslmode: 'verify-ca', sslrootcert: 'ca.crt' }],
])('says "%s" in the words of libpq', (query, parameters) => {
  expect(libpqParameters(`${URL}?${query}`)).toEqual(parameters);
});
