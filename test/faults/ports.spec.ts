import { freePort } from '../support';

it('gives a deployment no port twice, though nothing listens on any yet', async () => {
  const ports = await Promise.all(Array.from({ length: 250 }, () => freePort()));
  expect(new Set(ports).size).toBe(250);
});
