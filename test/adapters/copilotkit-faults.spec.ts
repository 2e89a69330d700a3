import { eventually } from '../support';
import { callTool, newApp, result, say, setState, startServer, twoServers } from './copilotkit/app';
import { eventsOf, hide, keepForEver, prune, redactText } from './support/tenant';

const servers = twoServers();
const APPENDS = '^POST .*/user/.*/events';
const answer = say('answer', 'Half', 'wait', ' and half');

describe('size', () => {
  const many = Array.from({ length: 2_500 }, (_, n) => ({ id: `m${n}`, role: 'user', content: `${n}` }));

  it('does not limit a message to what one request or one event may have', async () => {
    const { one, two, threadId } = await newApp(servers);
    const [args, content] = [4.5, 11].map((mebibytes) => 'x'.repeat(mebibytes * 1024 * 1024));
    const call = { id: 'c', type: 'function', function: { name: 'read', arguments: args } };
    const stored = [
      { id: 'u', role: 'user', content: 'Read it' },
      { id: 'a', role: 'assistant', toolCalls: [call] },
      { id: 't', role: 'tool', toolCallId: 'c', content },
    ];
    await one.call('run', { threadId, ownerId: 'alice', messages: stored });
    await one.tab().ask('Well?', say('b', 'Read'));

    const { messages, last } = await two.tab().open();
    expect(messages.map(({ role }) => role)).toEqual(['user', 'assistant', 'tool', 'user', 'assistant']);
    const areWhole = [messages[1].toolCalls[0].function.arguments === args, messages[2].content === content];
    expect([areWhole, last.type]).toEqual([[true, true], 'RUN_FINISHED']);
  });

  it('does not limit the number of messages, which are stored whole or not at all', async () => {
    const { one, two, log, ref } = await newApp(servers);
    const tab = one.tab();
    tab.setMessages(many);
    await one.call('setFaults', [{ match: APPENDS, skip: 2 }]);
    expect((await tab.play()).events).toMatchObject([{ type: 'RUN_ERROR' }]);
    expect((await log.getSession(ref)).last_seq).toBe(2_000);
    expect((await two.tab().open()).messages).toEqual([]);

    await one.call('setFaults', []);
    await tab.play();
    expect((await two.tab().open()).messages).toEqual(many);
  });
});

describe('when the store fails', () => {
  it('every call ends in an error', async () => {
    const { one } = await newApp(servers);
    await one.tab().ask('Hi');
    await one.call('setFaults', [{ match: '/user/' }]);
    expect((await one.tab().open()).events).toMatchObject([{ type: 'RUN_ERROR' }]);
    expect((await one.tab().ask('Hi')).events).toMatchObject([{ type: 'RUN_ERROR' }]);
    expect(await one.tab().stop()).toBe(500);
    await expect(one.isRunning()).rejects.toThrow();
  });

  it('nobody runs a thread whose owner cannot be looked up', async () => {
    const { one, threadId } = await newApp(servers);
    await one.call('setFaults', [{ match: '/owners/' }]);
    expect(await one.call('run', { threadId, ownerId: 'bob' })).toMatchObject({ name: 'SessionlogError' });
  });

  it('a run whose answer is not stored does not say that it has finished', async () => {
    const { one, two } = await newApp(servers);
    await one.call('setFaults', [{ match: APPENDS, skip: 1 }]);
    const tab = await one.tab().ask('Hi', say('a', 'Lost'));
    expect(tab.events.filter(({ type }) => type.startsWith('RUN_')).map(({ type }) => type)).toEqual([
      'RUN_STARTED',
      'RUN_ERROR',
    ]);
    const reloaded = await two.tab().open();
    expect([reloaded.texts, reloaded.last.code]).toEqual([['Hi'], 'INCOMPLETE_STREAM']);
  });

  it('a run that cannot keep its lease aborts its agent, and reports that though its tab has closed', async () => {
    const { one, threadId } = await newApp(servers, { options: { leaseSeconds: 3 } });
    const tab = one.tab();
    const running = tab.ask('Hi', answer);
    await tab.shows('Half');
    await tab.detachActiveRun();
    tab.abortRun();
    await running;
    await one.call('setFaults', [{ match: '.' }]);
    await one.reaches(`aborted ${threadId}`);
    await eventually(async () => expect((await one.call('status')).errors).toEqual(['LEASE_EXPIRED']));
  });

  it('a connection that cannot follow the run gives up', async () => {
    const { one, two } = await newApp(servers);
    const running = one.tab().ask('Hi', answer);
    await one.reaches();
    await two.call('setFaults', [{ match: '^FOLLOW' }]);
    expect((await two.tab().open()).last.type).toBe('RUN_ERROR');
    await one.goOn();
    await running;
  });

  it('a connection gets the whole answer though the draft has broken off', async () => {
    const { one, two } = await newApp(servers);
    const running = one.tab().ask('Hi', answer);
    await one.reaches();
    const tab = two.tab();
    const opening = tab.open();
    await tab.shows('Half');
    await one.call('setFaults', [{ match: '^POST .*/draft' }]);
    await one.goOn();
    await Promise.all([running, opening]);
    expect([tab.texts, tab.last.type]).toEqual([['Hi', 'Half and half'], 'RUN_FINISHED']);
  });
});

it('leaves a thread that opens and goes on after its server has crashed', async () => {
  const { two, copyOn } = await newApp(servers);
  const doomed = await startServer();
  const watcher = two.tab();
  let watching;
  try {
    const copy = await copyOn(doomed, { options: { leaseSeconds: 3 } });
    const tab = await copy.tab().ask('First', say('a1', 'One'));
    const running = tab.ask('Second', [...callTool('a2', 'c', '{}'), ...answer]);
    await tab.shows('Half');
    await tab.detachActiveRun();
    await running;
    watching = watcher.open();
    await watcher.shows('Half');
  } finally {
    doomed.kill();
  }
  for (const tab of [await watching, await two.tab().open()]) {
    expect([tab.texts, tab.last.code]).toEqual([['First', 'One', 'Second'], 'INCOMPLETE_STREAM']);
  }
  expect(await two.isRunning()).toBe(false);
  await watcher.play(say('a3', 'Two'));
  const reloaded = await two.tab().open();
  expect([reloaded.texts, reloaded.last.type]).toEqual([['First', 'One', 'Second', 'Two'], 'RUN_FINISHED']);
});

describe('history that is gone', () => {
  it('is an error, and never a shorter thread', async () => {
    const { one, two, log, ref } = await newApp(servers);
    const tab = await one.tab().ask('First', say('a', 'One'));
    await hide(log, ref);
    expect((await one.tab().open()).events).toMatchObject([{ type: 'RUN_ERROR', code: 'HISTORY_AGED_OUT' }]);
    await keepForEver(log, ref);
    expect((await one.tab().open()).texts).toEqual(['First', 'One']);

    await prune(log, ref);
    await log.append(ref, { type: 'note', data: 'Later' });
    expect((await two.tab().open()).events).toMatchObject([{ type: 'RUN_ERROR', code: 'HISTORY_PARTIAL' }]);
    expect((await tab.ask('Second')).events).toMatchObject([{ type: 'RUN_ERROR', code: 'HISTORY_PARTIAL' }]);
  });

  it('is an error for a record in a newer format too', async () => {
    const { one, log, ref } = await newApp(servers);
    await log.append(ref, { type: 'copilotkit.state', data: { format: 99 } });
    expect((await one.tab().open()).events).toMatchObject([{ type: 'RUN_ERROR', code: 'HISTORY_UNREADABLE' }]);
  });

  it.each([true, false])('stays gone if the thread is erased during a run, with forget: %s', async (forget) => {
    const { one, two, log, ref } = await newApp(servers);
    const running = one.tab().ask('Hi', answer);
    await one.reaches();
    const watcher = two.tab();
    const watching = watcher.open();
    await watcher.shows('Half');
    await log.erase(ref, { forget });
    await one.goOn();
    expect([(await running).last.type, (await watching).messages]).toEqual(['RUN_ERROR', []]);
    expect((await one.tab().open()).events).toEqual([]);
    await one.tab().ask('Anew');
    expect((await two.tab().open()).texts).toEqual(['Anew']);
  });
});

describe('a redaction', () => {
  const expectClean = (value) => expect(JSON.stringify(value)).not.toContain('secret');

  it('leaves a placeholder, and neither a client nor an agent brings the text back', async () => {
    const { one, two, log, ref } = await newApp(servers);
    const tab = await one.tab().ask('My secret', say('a1', 'Noted'));
    const remembered = { type: 'MESSAGES_SNAPSHOT', messages: tab.messages.map((each) => ({ ...each, name: 'n' })) };
    const other = await two.tab().open();
    await redactText(log, ref, 'secret');
    expect((await other.open()).texts).toEqual(['[redacted]', 'Noted']);

    await tab.play(['show input', remembered, ...say('a2', 'Still here')]);
    expect(tab.agentInput.messages.map(({ content }) => content)).toEqual(['[redacted]', 'Noted']);
    expect((await other.open()).texts).toEqual(['[redacted]', 'Noted', 'Still here']);
    expectClean([tab.events, other.events, await eventsOf(log, ref), await log.readDraft(ref)]);
  });

  it('keeps calls and results in pairs', async () => {
    const { one, two, log, ref } = await newApp(servers);
    const long = 'c 2'.repeat(100);
    const script = [...callTool('a1', 'c1', '"secret"'), result('c1', 'One'), ...callTool('a2', long, '{}')];
    const tab = await one.tab().ask('Hi', [...script, result(long, 'A secret')]);
    await redactText(log, ref, 'secret');
    await tab.play(['show input']);
    for (const messages of [tab.agentInput.messages, (await two.tab().open()).messages]) {
      expect(messages.slice(1)).toEqual([
        { id: 'a1', role: 'assistant', content: '[redacted]' },
        { id: 'a2', role: 'assistant', toolCalls: [expect.objectContaining({ id: long })] },
        { id: expect.any(String), role: 'tool', toolCallId: long, content: '[redacted]' },
      ]);
    }
    expectClean(await eventsOf(log, ref));
  });

  it('empties the state, which no tab that still has the old one writes back', async () => {
    const { one, two, log, ref } = await newApp(servers);
    const tab = await one.tab().ask('First', [setState({ note: 'secret' }), ...say('a1', 'One')]);
    await tab.ask('Second', [setState({ note: 'secret', step: 1 })]);
    const other = await two.tab().open();
    await redactText(log, ref, 'secret');
    expect((await two.tab().open()).state).toEqual({});

    const step = { type: 'STATE_DELTA', delta: [{ op: 'add', path: '/step', value: 2 }] };
    await tab.ask('Third', ['show input', step, ...say('a3', 'Three')]);
    expect([tab.agentInput.state, tab.state]).toEqual([{}, { step: 2 }]);
    await other.ask('Fourth', ['show input']);
    expect([other.agentInput.state, other.state]).toEqual([{ step: 2 }, { step: 2 }]);
    tab.setState({ step: 3 });
    await tab.play();
    expect((await two.tab().open()).state).toEqual({ step: 3 });
    expectClean(await eventsOf(log, ref));
  });

  it('holds if it comes in the middle of a run', async () => {
    const { one, two, log, ref } = await newApp(servers);
    const tab = one.tab();
    tab.setState({ note: 'secret' });
    const running = tab.ask('My secret', ['snapshot', setState({ note: 'secret', step: 1 }), ...answer]);
    await one.reaches();
    await redactText(log, ref, 'secret');
    const watcher = two.tab();
    const watching = watcher.open();
    await watcher.shows('Half');
    await one.goOn();
    await Promise.all([running, watching]);
    expect(watcher.texts).toEqual(['[redacted]', 'Half and half']);
    expectClean([watcher.events, await eventsOf(log, ref)]);
  });

  it('of every event leaves a thread that opens and goes on', async () => {
    const { one, two, log, ref } = await newApp(servers);
    const activity = { type: 'ACTIVITY_SNAPSHOT', messageId: 'p', activityType: 'plan', content: { a: 'secret' } };
    const outcome = { type: 'interrupt', interrupts: [{ id: 'i', reason: 'secret' }] };
    await one.tab().ask('secret', [activity, setState({ a: 'secret' }), ...say('a', 'secret')], { outcome });
    await redactText(log, ref, '');
    const tab = await two.tab().open();
    expect([tab.texts, tab.last.type]).toEqual([['[redacted]', {}, '[redacted]'], 'RUN_FINISHED']);
    expectClean(tab.events);
    expect((await tab.ask('Next')).last.type).toBe('RUN_FINISHED');
  });
});
