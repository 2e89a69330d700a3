import { Test } from '@nestjs/testing';
import { type Change, orThrow } from '#domain';
import { SessionWriter } from '#log';
import { LeasesController } from './leases.controller';

const names = { tenant: 'acme', principal: 'alice', ref: 'main' };
const grant = { session: { ...names, sessionHash: 'hash' } } as never;
const context = {
  nowMs: Date.UTC(2030, 0, 1),
  names,
  resetPolicy: { mode: 'none', idle_seconds: null, max_age_seconds: null },
  newIdentity: () => ({ incarnation: 'incarnation1', salt: 'salt' }),
};

async function controller() {
  let session = null;
  const writer = {
    parentFor: async () => undefined,
    decide: async (_key, rule) => (session = (orThrow(await rule(session, context)) as Change).session),
  };
  const module = await Test.createTestingModule({
    controllers: [LeasesController],
    providers: [{ provide: SessionWriter, useValue: writer }],
  }).compile();
  return module.get(LeasesController);
}

it('grants a lease for the seconds that were asked for', async () => {
  const leases = await controller();
  expect(await leases.acquire({ grant, request: { ref: 'main', holder: 'one', ttl_seconds: 90 } })).toMatchObject({
    epoch: 1,
    expires_at: '2030-01-01T00:01:30.000Z',
  });
});

it('lets a second holder in only once the first has released', async () => {
  const leases = await controller();
  const acquire = (holder: string) => leases.acquire({ grant, request: { ref: 'main', holder } });
  const { lease } = await acquire('one');
  await expect(acquire('two')).rejects.toMatchObject({ refusal: { code: 'LEASE_HELD' } });
  await leases.release({ grant, request: { ref: 'main', lease } });
  expect(await acquire('two')).toMatchObject({ epoch: 2 });
});
