import { acquires, appends, binds, erases, given, resets, tokenOf, unbinds } from '../../../test/support/given';
import { bindingIdOf, resolveBinding } from './binding';
import { limits } from './limits';

const resolve = (stored: object, current: object) => resolveBinding({ provider_session_id: 'p1', ...stored }, current);
const reuse = { decision: 'reuse', provider_session_id: 'p1', drift: [] };
const invalid = (reason: string) => ({ decision: 'invalid', reason });

describe('resolving', () => {
  it('decides none without a binding', () => {
    expect(resolveBinding(null, { cwd_hash: 'a' })).toEqual({ decision: 'none' });
  });

  it.each([
    ['auth_profile_id', 'auth_profile'],
    ['auth_epoch', 'auth_epoch'],
    ['cwd_hash', 'cwd'],
    ['mcp_config_hash', 'mcp'],
  ])('needs an equal %s, where absent equals only absent', (field, reason) => {
    expect(resolve({ [field]: 'a' }, { [field]: 'a' })).toEqual(reuse);
    for (const [stored, current] of [
      ['a', 'b'],
      ['a', undefined],
      [undefined, 'a'],
      ['', undefined],
    ]) {
      expect(resolve({ [field]: stored }, { [field]: current })).toEqual(invalid(reason));
    }
  });

  it('names the first check that fails', () => {
    const stored = { auth_profile_id: 'a', auth_epoch: 'a', cwd_hash: 'a', mcp_config_hash: 'a' };
    const givenFirst = (count: number) => resolve(stored, Object.fromEntries(Object.entries(stored).slice(0, count)));
    expect([0, 1, 2, 3].map(givenFirst)).toEqual(['auth_profile', 'auth_epoch', 'cwd', 'mcp'].map(invalid));
  });

  it('goes by a stored resume hash alone', () => {
    const stored = { mcp_resume_hash: 'r', mcp_config_hash: 'c' };
    expect(resolve(stored, { mcp_resume_hash: 'r', mcp_config_hash: 'other' })).toEqual(reuse);
    expect(resolve(stored, { mcp_resume_hash: 'other', mcp_config_hash: 'c' })).toEqual(invalid('mcp'));
    expect(resolve(stored, { mcp_config_hash: 'c' })).toEqual(invalid('mcp'));
  });

  it("ignores the caller's resume hash if none is stored", () => {
    expect(resolve({ mcp_config_hash: 'c' }, { mcp_config_hash: 'c', mcp_resume_hash: 'r' })).toEqual(reuse);
    expect(resolve({ mcp_config_hash: 'c' }, { mcp_config_hash: 'd', mcp_resume_hash: 'r' })).toEqual(invalid('mcp'));
  });

  it('reuses with drift when the system prompt differs', () => {
    expect(resolve({ system_prompt_hash: 'a' }, { system_prompt_hash: 'a' })).toEqual(reuse);
    expect(resolve({ system_prompt_hash: 'a' }, { system_prompt_hash: 'b' })).toEqual({
      ...reuse,
      drift: ['system_prompt'],
    });
  });
});

describe('putting', () => {
  const chat = given(appends(0));

  it('needs a session', () => {
    given().when(binds(0)).refuses('NOT_FOUND');
  });

  it("replaces the provider's binding and no other, and keeps the provider's name out of the state", () => {
    const { session } = chat.and(
      binds(1),
      binds(1, { provider: 'other-provider', bindingId: 'b2' }),
      binds(1, { bindingId: 'b3' }),
    );
    expect([bindingIdOf(session, 'cli'), bindingIdOf(session, 'other-provider')]).toEqual(['b3', 'b2']);
    expect(JSON.stringify(session)).not.toContain('other-provider');
  });

  it('takes the current lease or none, and refuses a lost one', () => {
    const leased = chat.and(acquires(0, { exclusive: true }));
    leased.when(binds(1)).records('bindings_changed');
    leased.when(binds(4_999, { lease: tokenOf(1) })).records('bindings_changed');
    leased.when(binds(5_000, { lease: tokenOf(1) })).refuses('LEASE_EXPIRED');
    leased
      .and(appends(1))
      .when(binds(2, { lease: tokenOf(1) }))
      .refuses('SESSION_TAKEN_OVER');
  });

  it('is refused once an erasure has overtaken it, even if the session was written again', () => {
    const seen = chat.session.attributes;
    chat.and(erases(1)).when(binds(2)).refuses('NOT_FOUND');
    chat.and(erases(1), appends(2)).when(binds(3, { seen })).refuses('NOT_FOUND');
    chat.when(binds(3, { seen: { ...seen, incarnation: 'forgotten' } })).refuses('NOT_FOUND');
    chat.and(erases(1), appends(2)).when(binds(3)).records('bindings_changed');
  });

  it('stops at the limit of providers, where one can still be replaced', () => {
    const full = chat.and(
      ...Array.from({ length: limits.bindingsPerSession }, (_, i) => binds(1, { provider: `p${i}` })),
    );
    full.when(binds(2)).refuses('TOO_LARGE', { limit: limits.bindingsPerSession });
    full.when(binds(2, { provider: 'p0' })).records('bindings_changed');
  });
});

describe('clearing', () => {
  const bound = given(appends(0), binds(1));

  it.each([
    ['binding.clear', unbinds(2), undefined],
    ['a manual reset', resets(2), undefined],
    ['an erasure', erases(2), undefined],
    ['a reset with keep_bindings', resets(2, true), 'b1'],
  ])('after %s', (_, step, left) => {
    expect(bindingIdOf(bound.and(step).session, 'cli')).toBe(left);
  });

  it('commits nothing for a provider that is not bound', () => {
    bound.when(unbinds(2, 'other')).changesNothing();
  });
});
