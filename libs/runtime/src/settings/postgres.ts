import { type Given, orNull, urls } from './shapes';

export const postgresVariables = {
  DATABASE_URL: orNull(urls(['postgres', 'postgresql'])),
};

export function postgresOf(set: Given<typeof postgresVariables>) {
  return { databaseUrl: set.DATABASE_URL };
}
