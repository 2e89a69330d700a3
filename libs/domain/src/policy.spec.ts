import { effectivePolicy, patchPolicy } from './policy';

describe('the effective policy', () => {
  it('has the documented defaults', () => {
    expect(effectivePolicy({}, null)).toEqual({
      retention: {
        message_ttl_days: null,
        unit: 'event',
        prune_grace_hours: 24,
        ledger_ttl_days: 400,
        source: 'deployment_default',
      },
      reset: {
        mode: 'daily',
        at_hour: 4,
        time_zone: 'UTC',
        idle_seconds: null,
        max_age_seconds: null,
        exempt_bound: false,
      },
      max_sessions_per_principal: 100_000,
      max_share_days: 365,
      search: true,
    });
  });

  it.each([30, 7, null])("puts a tenant's explicit %s before the deployment's 7 days", (message_ttl_days) => {
    const { retention } = effectivePolicy({ retention: { message_ttl_days } }, 7);
    expect(retention).toMatchObject({ message_ttl_days, source: 'tenant_override' });
  });

  it('inherits the window when the tenant sets only other fields', () => {
    const { retention } = effectivePolicy({ retention: { unit: 'generation' } }, 7);
    expect(retention).toMatchObject({ message_ttl_days: 7, unit: 'generation', source: 'deployment_default' });
  });
});

describe('a patch', () => {
  const overrides = { retention: { message_ttl_days: 30, prune_grace_hours: 1 }, max_sessions_per_principal: 5 };

  it('replaces the members that it names, whole', () => {
    const retention = { message_ttl_days: null };
    expect(patchPolicy(overrides, { retention })).toEqual({ retention, max_sessions_per_principal: 5 });
  });

  it('removes a member that it sets to null', () => {
    expect(patchPolicy(overrides, { retention: null })).toEqual({ max_sessions_per_principal: 5 });
  });

  it.each([
    [{ exempt_bound: true }, 'max_age_seconds'],
    [{ mode: 'idle' as const }, 'idle_seconds'],
  ])('with %j needs %s', (reset, needed) => {
    const refusal = { code: 'INVALID_REQUEST', detail: expect.stringContaining(`reset.${needed}`) };
    expect(patchPolicy({}, { reset })).toEqual(refusal);
    expect(patchPolicy({}, { reset: { ...reset, [needed]: null } })).toEqual(refusal);
    expect(patchPolicy({}, { reset: { ...reset, [needed]: 1 } })).toEqual({ reset: { ...reset, [needed]: 1 } });
  });
});
