import { decodeAuditEntry, encodeAuditEntry } from './audit-entry';

const entry = {
  id: '1',
  tenantHash: 'hash',
  atMs: 5,
  actor: 'root',
  action: 'admin.sweep',
  principal: null,
  ref: null,
};
const bytesOf = (fields: object) => Buffer.from(JSON.stringify({ format: 1, ...entry, ...fields }));

it('fills in what 0.1.0 did not write', () => {
  expect(decodeAuditEntry(bytesOf({}))).toEqual({ ...entry, itemsDone: 0 });
});

it('keeps the stored name of how far an action has come', () => {
  expect(encodeAuditEntry({ ...entry, itemsDone: 3 })).toEqual(bytesOf({ progress: 3 }));
  expect(decodeAuditEntry(bytesOf({ progress: 3 }))).toEqual({ ...entry, itemsDone: 3 });
});

it.each([{ format: 2 }, { atMs: 'yesterday' }])('does not take %p for an entry', (fields) => {
  expect(decodeAuditEntry(bytesOf(fields))).toBeNull();
});
