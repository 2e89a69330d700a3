import { ListCursor } from './list-cursor';

const cursors = new ListCursor('sessions', ['number', 'string']);
const spelt = (value: unknown) => Buffer.from(JSON.stringify(value)).toString('base64url');

describe("a list's cursor", () => {
  it('is URL-safe, and names the last item of a page that has a successor', () => {
    const place = (item: number) => [item, '😀?>'] as const;
    const { items, next_cursor, has_more } = cursors.page([1, 2, 3], 2, place);
    expect([items, has_more, cursors.decode(next_cursor)]).toEqual([[1, 2], true, place(2)]);
    expect(next_cursor).toMatch(/^[\w-]+$/);
    expect(cursors.page([1, 2], 2, place)).toMatchObject({ next_cursor: null, has_more: false });
  });

  it.each([
    ['of another list', [1, 'audit', 1, 'a']],
    ['of another format', [2, 'sessions', 1, 'a']],
    ['cut short', [1, 'sessions', 1]],
    ['with a number that Postgres would refuse', [1, 'sessions', 1e30, 'a']],
    ['with a text that Postgres would refuse', [1, 'sessions', 1, '\u0000']],
    ['that is no array', { length: 4 }],
  ])('%s is refused', (_, value) => {
    expect(() => cursors.decode(spelt(value))).toThrow('after is not a cursor of this list.');
  });
});
