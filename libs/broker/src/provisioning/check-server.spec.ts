import { warningOfDrift } from './check-server';

it.each([
  ['2.10.27', 3],
  ['2.11.9', 2],
])('warns of nats-server %s with %d replicas', (version, replicas) => {
  expect(warningOfDrift(version, replicas)).toMatch(`nats-server ${version} can come to differ`);
});

it.each([
  ['2.10.27', 1],
  ['2.12.0', 3],
  ['2.15.1', 5],
])('does not warn of nats-server %s with %d replicas', (version, replicas) => {
  expect(warningOfDrift(version, replicas)).toBe(false);
});
