import { type Given, orNull, urls } from './shapes';

export const natsVariables = {
  NATS_URL: orNull(urls(['nats', 'tls'], (text) => text.split(','))),
};

export function natsOf(set: Given<typeof natsVariables>) {
  return { natsUrl: set.NATS_URL };
}
