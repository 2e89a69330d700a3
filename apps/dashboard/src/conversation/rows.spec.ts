import { BLOCK_EVENTS } from './event-window';
import { transcriptOf } from './rows';

const at = (second) => new Date(second * 1000).toISOString();
const say = (role, content, more = {}) => ({ type: 'message', role, data: { content }, ...more });
const delta = (text) => ({ type: 'delta', data: { text } });
const beat = { type: 'heartbeat', data: null };

function rowsOf(contents, { from = 1, leases = [], ...window } = {}) {
  const events = contents.map((content, step) => ({
    seq: from + step,
    at: at(from + step),
    generation: 1,
    ...content,
  }));
  return transcriptOf(
    { events, missing: null, reason: null, lastSeq: from + events.length - 1, ...window },
    leases,
    false,
  ).rows;
}
const kinds = (rows) => rows.map((row) => row.kind);

it('joins a streamed answer, and folds it once the whole answer follows', () => {
  const streamed = [delta('Hel'), delta('lo')];
  expect(rowsOf(streamed)).toMatchObject([{ kind: 'stream', text: 'Hello', repeated: false }]);
  expect(rowsOf([...streamed, beat, say('assistant', 'Hello')])[0]).toMatchObject({ repeated: true });
  expect(rowsOf([...streamed, say('assistant', 'Goodbye')])[0]).toMatchObject({ repeated: false });
});

it('gives a run of events the same rows, wherever the window starts', () => {
  const beats = (blocks) => Array(blocks * BLOCK_EVENTS).fill(beat);
  const keys = (rows) => rows.map((row) => row.key);
  expect(keys(rowsOf(beats(3))).slice(1)).toEqual(keys(rowsOf(beats(2), { from: BLOCK_EVENTS + 1 })));
});

it('marks a takeover before the turn that caused it, and a reset between generations', () => {
  const leases = [
    { epoch: 2, ended_at: at(3), reason: 'released' },
    { epoch: 1, ended_at: at(2), reason: 'user_turn' },
  ];
  const rows = rowsOf([delta('a'), say('user', 'Stop'), say('user', 'Hi', { generation: 2 })], { leases });
  expect(kinds(rows)).toEqual(['stream', 'lease-end', 'turn', 'generation', 'turn']);
});

it('draws the gap only where the retained events begin', () => {
  const missing = { from_seq: 1, to_seq: 4 };
  expect(kinds(rowsOf([say('user', 'Hi')], { from: 5, missing }))).toEqual(['gap', 'turn']);
  expect(kinds(rowsOf([say('user', 'Hi')], { from: 6, missing }))).toEqual(['turn']);
  expect(kinds(rowsOf([], { from: 5, missing }))).toEqual(['gap']);
});
