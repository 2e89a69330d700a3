import { formValuesOf, faultOf, updateOf } from './form-values';
import { SETTINGS } from './settings';

const fault = (name, text) =>
  faultOf(
    SETTINGS.find((setting) => setting.name === name),
    text,
  );

it('sends the whole of a changed member, and no other', () => {
  const saved = formValuesOf({ retention: { unit: 'generation' }, reset: { mode: 'none' } });
  expect(updateOf(saved, { ...saved, message_ttl_days: '0.5' })).toEqual({
    retention: { unit: 'generation', message_ttl_days: 0.5 },
  });
});

it('tells "for ever" from "the default"', () => {
  const saved = formValuesOf({ retention: { message_ttl_days: 30 } });
  expect(updateOf(saved, { message_ttl_days: '' })).toEqual({ retention: { message_ttl_days: null } });
  expect(updateOf(saved, {})).toEqual({ retention: null });
  expect(formValuesOf({ retention: { message_ttl_days: null } })).toEqual({ message_ttl_days: '' });
});

it('sets and removes the quota, which is a member itself', () => {
  expect(updateOf({}, { max_sessions_per_principal: '5' })).toEqual({ max_sessions_per_principal: 5 });
  expect(updateOf({ max_sessions_per_principal: '5' }, {})).toEqual({ max_sessions_per_principal: null });
});

it.each([
  ['message_ttl_days', '3O', 'Enter a number.'],
  ['message_ttl_days', '0', 'Enter more than 0.'],
  ['message_ttl_days', '', undefined],
  ['prune_grace_hours', '', 'Enter a number.'],
  ['prune_grace_hours', '0', undefined],
  ['at_hour', '23', undefined],
  ['at_hour', '24', 'Enter 23 or less.'],
  ['at_hour', '1.5', 'Enter a whole number.'],
])('judges %s = "%s"', (name, text, expected) => expect(fault(name, text)).toBe(expected));
