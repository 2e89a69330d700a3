import { ok, refusal, Tenant, type User } from '../../support/api';

let tenant: Tenant;
let alice: User;
beforeEach(async () => (alice = await (tenant = new Tenant()).user()));

const LOST_HISTORY = { status: 410, code: 'DATA_LOSS', missing: null, resume_cursor: null };

describe('among sessions of the same principal, of another, and of another tenant', () => {
  let others: [user: User, ref: string, cursor: string][];
  beforeEach(async () => {
    others = [];
    const owners = [alice, await tenant.user('bob'), await new Tenant().user('alice')];
    for (const [index, user] of owners.entries()) {
      const ref = user === alice ? 'other' : 'main';
      others.push([user, ref, (await ok(user.append(ref, [`theirs ${index}`]))).cursor]);
    }
  });

  it.each([undefined, ''])('the cursor %j yields only the events of its own', async (after) => {
    expect(await alice.data('main', { after })).toEqual([]);
    await ok(alice.append('main', ['mine']));

    expect(await alice.data('main', { after })).toEqual(['mine']);
    expect((await ok(alice.messages('main', { after }))).messages).toMatchObject([{ seq: 1, data: 'mine' }]);
    for (const [index, [user, ref]] of others.entries()) {
      expect(await user.data(ref, { after })).toEqual([`theirs ${index}`]);
    }
  });

  it('a foreign cursor is denied, in the same words whoever owns it and whether or not the session exists', async () => {
    const tryAll = () =>
      others.flatMap(([, , after]) => [
        refusal(alice.read('main', { after })),
        refusal(alice.messages('main', { after })),
        alice.tailRefusal('main', { after }),
      ]);
    const problems = await Promise.all(tryAll());
    await ok(alice.append('main', ['mine']));
    problems.push(...(await Promise.all(tryAll())));

    expect(problems[0].code).toBe('PERMISSION_DENIED');
    expect(problems).toEqual(Array(18).fill(problems[0]));
  });
});

describe('a position', () => {
  it('that is mangled is not a cursor', async () => {
    const { cursor } = await ok(alice.append('main', ['a']));
    const flipped = (at: number) => cursor.slice(0, at) + (cursor[at] === 'A' ? 'B' : 'A') + cursor.slice(at + 1);
    for (const after of [cursor.slice(0, -1), `${cursor}A`, ...[...cursor].map((_, at) => flipped(at))]) {
      expect((await refusal(alice.read('main', { after }))).code).toBe('INVALID_REQUEST');
    }
  });

  it('is given in one way only', async () => {
    const { cursor } = await ok(alice.append('main', ['a']));
    expect((await refusal(alice.read('main', { after: cursor, from_seq: 1 }))).code).toBe('INVALID_REQUEST');
  });

  it('may be just after the last event, and no further', async () => {
    const { cursor } = await ok(alice.append('main', ['a']));
    expect(await ok(alice.read('main', { from_seq: 2 }))).toMatchObject({ events: [], next_cursor: cursor });
    expect(await refusal(alice.read('main', { from_seq: 3 }))).toMatchObject(LOST_HISTORY);
  });

  it('in a forgotten session is lost, also once the ref is used again', async () => {
    const { cursor: after } = await ok(alice.append('main', ['a']));
    await ok(alice.erase('main', { forget: true }));
    expect(await refusal(alice.read('main', { after }))).toMatchObject(LOST_HISTORY);
    await ok(alice.append('main', ['b', 'c']));
    expect(await refusal(alice.read('main', { after }))).toMatchObject(LOST_HISTORY);
  });
});

describe('when events 1 to 3 are gone', () => {
  let cursors: string[];
  beforeEach(async () => {
    await ok(alice.append('main', ['a', 'b', 'c']));
    cursors = (await ok(alice.read('main'))).events.map(({ cursor }) => cursor);
    await ok(alice.erase('main'));
  });

  it('a reader who resumes hears what it missed, and can accept the loss', async () => {
    await ok(alice.append('main', ['d']));
    for (const position of [{ after: cursors[0] }, { from_seq: 2 }]) {
      const problem = await refusal(alice.read('main', position));
      expect(problem).toMatchObject({ status: 410, code: 'DATA_LOSS', missing: { from_seq: 2, to_seq: 3 } });
      expect(await alice.tailRefusal('main', position)).toEqual(problem);
      expect(await alice.data('main', { after: problem.resume_cursor })).toEqual(['d']);
    }
  });

  it('a reader who looks back gets what is left, with `missing`', async () => {
    await ok(alice.append('main', ['d']));
    expect(await ok(alice.messages('main', { after: cursors[0] }))).toMatchObject({
      availability: 'partial',
      reason: 'erased',
      missing: { from_seq: 1, to_seq: 3 },
      messages: [{ seq: 4 }],
    });
  });

  it('a reader at the end has lost nothing', async () => {
    const page = await ok(alice.read('main', { after: cursors[2] }));
    expect(page).toMatchObject({ availability: 'aged_out', events: [], has_more: false });
  });

  it('a reader who goes backwards meets the gap after the last retained event', async () => {
    await ok(alice.append('main', ['d']));
    const page = await ok(alice.read('main', { order: 'desc', generation: 'all' }));
    expect(page).toMatchObject({ events: [{ seq: 4 }], has_more: false });

    const problem = await refusal(alice.read('main', { order: 'desc', after: page.next_cursor }));
    expect(problem.missing).toEqual({ from_seq: 1, to_seq: 3 });
    expect(await alice.data('main', { order: 'desc', after: problem.resume_cursor })).toEqual([]);
  });
});
