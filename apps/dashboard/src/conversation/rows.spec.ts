import { BLOCK_EVENTS } from './event-window';
import { indexOfSeq, transcriptOf } from './rows';

const at = (second) => new Date(second * 1000).toISOString();
const say = (role, content, more = {}) => ({ type: 'message', role, data: { content }, ...more });
const delta = (text) => ({ type: 'delta', data: { text } });
const run = (epoch, from, to?, reason = 'released') => ({
  epoch,
  acquired_at: at(from),
  ended_at: to ? at(to) : null,
  reason,
});
const beat = { type: 'heartbeat', data: null };

function rowsOf(contents, { from = 1, leases = [], draft = null, ...window } = {}) {
  const events = contents.map((content, step) => ({
    seq: from + step,
    at: at(from + step),
    generation: 1,
    raw: JSON.stringify(content.data),
    ...content,
  }));
  return transcriptOf({ events, missing: null, reason: null, lastSeq: from + events.length - 1, ...window }, leases, {
    raw: false,
    draft,
  }).rows;
}
const kinds = (rows) => rows.map((row) => row.kind);

it('joins a streamed answer, and folds it once the whole answer follows', () => {
  const streamed = [delta('Hel'), delta('lo')];
  expect(rowsOf(streamed)).toMatchObject([{ kind: 'stream', parts: [{ text: 'Hello' }], repeated: false }]);
  expect(rowsOf([...streamed, beat, say('assistant', 'Hello')])[0]).toMatchObject({ repeated: true });
  expect(rowsOf([...streamed, say('assistant', 'Goodbye')])[0]).toMatchObject({ repeated: false });
});

const answers = (rows) =>
  rows.flatMap((row) => (row.kind === 'stream' ? row.parts.map(({ text }) => text).join('|') : []));

it('keeps an answer whole across a heartbeat, and finds each of their events', () => {
  const rows = rowsOf([delta('a'), beat, delta('b'), beat, delta('c')]);
  expect([kinds(rows), answers(rows)]).toEqual([['stream', 'others'], ['abc']]);
  expect([1, 2, 3, 4, 5].map((seq) => indexOfSeq(rows, seq))).toEqual([0, 1, 0, 1, 0]);
});

it('begins a new answer with a new run, a marker or another message id', () => {
  const four = ['a', 'b', 'c', 'd'].map(delta);
  expect(answers(rowsOf(four, { leases: [run(2, 3), run(1, 1, 2)] }))).toEqual(['ab', 'cd']);
  expect(answers(rowsOf(four, { leases: [run(1, 1, 3)] }))).toEqual(['abc', 'd']);
  expect(answers(rowsOf([delta('a'), { type: 'answer.end', data: {} }, delta('b')]))).toEqual(['a', 'b']);
  const of = (message_id) => ({ type: 'delta', data: { text: message_id, message_id } });
  expect(answers(rowsOf([of('a'), of('a'), of('b')]))).toEqual(['aa', 'b']);
  const labelled = (ids) => answers(rowsOf([...ids].map((id) => ({ ...delta(id), id }))));
  expect([labelled('aabb'), labelled('abc')]).toEqual([['aa', 'bb'], ['abc']]);
});

it("folds a stream only if the message has all of it, and never an earlier run's", () => {
  const thought = { type: 'reasoning-delta', data: { delta: 'Hm' } };
  expect(rowsOf([thought, delta('Hi'), say('assistant', 'Hi')])[0]).toMatchObject({ repeated: false });
  const leases = [run(2, 2), run(1, 0, 1)];
  expect(rowsOf([delta('Hi'), say('assistant', 'Hi')], { leases })[0]).toMatchObject({ repeated: false });
});

it('shows of a draft what its own run has not stored', () => {
  const drafted = (text, leases) =>
    rowsOf([say('assistant', 'One.')], { leases, draft: { epoch: 2, parts: [{ kind: 'text', text }] } })[1]?.parts[0]
      .text;
  expect(drafted('One. Two', [run(2, 0)])).toBe('Two');
  expect(drafted('On', [run(2, 0)])).toBeUndefined();
  expect(drafted('On', [run(2, 2), run(1, 0, 1)])).toBe('On');
});

it('gives a run of events the same rows, wherever the window starts', () => {
  const beats = (blocks) => Array(blocks * BLOCK_EVENTS).fill(beat);
  const keys = (rows) => rows.map((row) => row.key);
  expect(keys(rowsOf(beats(3))).slice(1)).toEqual(keys(rowsOf(beats(2), { from: BLOCK_EVENTS + 1 })));
});

it('marks a takeover before the turn that caused it, and a reset between generations', () => {
  const leases = [run(2, 2.5, 3), run(1, 0, 2, 'user_turn')];
  const rows = rowsOf([delta('a'), say('user', 'Stop'), say('user', 'Hi', { generation: 2 })], { leases });
  expect(kinds(rows)).toEqual(['stream', 'lease-end', 'turn', 'generation', 'turn']);
});

it('draws the gap only where the retained events begin', () => {
  const missing = { from_seq: 1, to_seq: 4 };
  expect(kinds(rowsOf([say('user', 'Hi')], { from: 5, missing }))).toEqual(['gap', 'turn']);
  expect(kinds(rowsOf([say('user', 'Hi')], { from: 6, missing }))).toEqual(['turn']);
  expect(kinds(rowsOf([], { from: 5, missing }))).toEqual(['gap']);
});
