import fc from 'fast-check';
import { natsRequest, ok, sessionPath, Tenant, type User } from '../../support/api';
import { jsonText } from '../../support/json-texts';

let alice: User;
let sessions = 0;
beforeAll(async () => (alice = await new Tenant().user()));

const eventsOf = (texts: string[]) => `[${texts.map((text) => `{ "data" : ${text} , "type":"message"}`)}]`;
const overNats = (operation: string, members: string) =>
  natsRequest(alice.stack, operation, `{"id":"1","data":{"token":"${alice.token}",${members}}}`);

/** Each event's `data` as it stands in a page. */
function textsIn(page: string): string[] {
  const events = page.slice(page.indexOf('[{"seq":') + 1, page.lastIndexOf('}],"next_cursor"'));
  return events.split(/(?:^|},)\{"seq":\d+,"cursor":"[\w-]+".*?"type":"message","data":/).slice(1);
}

async function expectRoundTrip(texts: string[], durability = 'log') {
  const ref = `session-${++sessions}`;
  await ok(alice.post(sessionPath(ref, '/events'), `{"events":${eventsOf(texts)},"durability":"${durability}"}`));
  expect(textsIn((await alice.read(ref)).text)).toEqual(texts);
  expect(textsIn((await alice.messages(ref, { order: 'desc' })).text)).toEqual(texts.toReversed());
}

const AWKWARD = [
  '2512292042121000001',
  '1.10',
  '-0',
  '1E400',
  '"\\u0000"',
  '"\\ud83d"',
  '"\\u00e9 é \\/ 😀 \u2028"',
  '{"b":1,"a":2,"2":0,"1":0,"a":3}',
  '{ "a" :\t[ 1 ,\r\n\n 2 ] }',
  '{"__proto__":{"x":1}}',
  'null',
];

describe('data comes back byte for byte', () => {
  it.each(['log', 'projected'])('where JSON.parse or jsonb would change it, with durability %s', (durability) =>
    expectRoundTrip(AWKWARD, durability),
  );

  it('for any JSON text', () =>
    fc.assert(
      fc.asyncProperty(fc.array(jsonText, { minLength: 1, maxLength: 30, size: 'max' }), (texts) =>
        expectRoundTrip(texts),
      ),
      { seed: 2, numRuns: 40 },
    ));

  it('over NATS', async () => {
    await overNats('events.append', `"ref":"nats","events":${eventsOf(AWKWARD)}`);
    expect(textsIn(await overNats('events.read', '"ref":"nats"'))).toEqual(AWKWARD);
  });

  it('on a stream, live and as backlog, but for line breaks, which SSE knows only as \\n', async () => {
    const texts = [...AWKWARD, ...fc.sample(jsonText, { seed: 3, numRuns: 200 })];
    await ok(alice.put(sessionPath('tailed')));
    const live = await alice.tail('tailed');
    await live.until('caught_up');
    await ok(alice.post(sessionPath('tailed', '/events'), `{"events":${eventsOf(texts)}}`));

    for (const tail of [live, await alice.tail('tailed')]) {
      await tail.until('event', texts.length);
      const frames = tail.frames.filter(({ name }) => name === 'event');
      const received = frames.map(({ text }) => text.slice(text.indexOf('"data":') + '"data":'.length, -1));
      expect(received).toEqual(texts.map((text) => text.replace(/\r\n?/g, '\n')));
    }
  });
});

it('keeps any string as type, role and id, and filters by it', async () => {
  const tags = ['"\\', 'a\u0000\nb', '\ud83d', '","data":1}', '😀'.repeat(255), 'true', '007'];
  const events = tags.map((tag) => ({ type: tag, role: tag, id: tag, system: true, data: 0 }));
  await ok(alice.append('tags', events, { durability: 'projected' }));

  expect((await ok(alice.read('tags'))).events).toMatchObject(events);
  for (const tag of tags.filter((text) => text.isWellFormed())) {
    expect((await ok(alice.read('tags', { type: tag, id: tag }))).events).toMatchObject([{ role: tag }]);
  }
});
