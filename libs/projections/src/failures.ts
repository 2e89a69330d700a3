import { DatabaseError } from 'pg';
import { Outage, Refused } from '#domain';

/** Postgres's classes for bad data, and for a statement that is wrong. */
const OUR_FAULT = /^(22|42601)/;

function isBug(error: unknown): boolean {
  const { driverError = error } = error as { driverError?: unknown };
  if (driverError instanceof DatabaseError) return OUR_FAULT.test(driverError.code ?? '');
  return [TypeError, RangeError, ReferenceError, SyntaxError].some((kind) => error instanceof kind);
}

/** The driver throws plain errors for an outage, which a caller would otherwise be told is a bug. */
export function rethrowAsOutage(error: unknown): never {
  if (error instanceof Refused || error instanceof Outage || isBug(error)) throw error;
  throw new Outage('Postgres cannot be read.', error);
}
