import { eventually } from '../support';
import { callTool, newApp, result, say, setState, think, twoServers } from './copilotkit/app';
import { eventsOf, prune, sizeOf } from './support/tenant';

const servers = twoServers();

describe('a thread', () => {
  it('is empty before its first run, and opening it stores nothing', async () => {
    const { one, client } = await newApp(servers);
    expect((await one.tab().open()).events).toEqual([]);
    expect([await one.isRunning(), await one.tab().stop()]).toEqual([false, false]);
    expect((await client.admin.listSessions()).sessions).toEqual([]);
  });

  it('opens on another copy with every kind of message, and its state', async () => {
    const { one, two } = await newApp(servers);
    const tab = one.tab();
    tab.setState({ city: 'Oslo' });
    const image = { type: 'image', source: { type: 'data', value: 'AAAA', mimeType: 'image/png' } };
    await tab.ask(
      [{ type: 'text', text: 'Weather?' }, image],
      [
        ...think('r', 'Look it up'),
        ...callTool('a1', 'c1', '{"city":', '"Oslo"}'),
        result('c1', 'Rain'),
        { type: 'ACTIVITY_SNAPSHOT', messageId: 'plan', activityType: 'plan', content: { done: 0 } },
        { type: 'STATE_DELTA', delta: [{ op: 'add', path: '/wet', value: true }] },
        ...say('a2', 'It ', 'rains'),
      ],
    );
    const progress = [{ op: 'replace', path: '/done', value: 1 }];
    await tab.ask('Thanks', [{ type: 'ACTIVITY_DELTA', messageId: 'plan', activityType: 'plan', patch: progress }]);

    const reloaded = await two.tab().open();
    expect(reloaded.texts.slice(1)).toEqual(['Look it up', undefined, 'Rain', { done: 1 }, 'It rains', 'Thanks']);
    expect(reloaded.messages).toEqual(tab.messages);
    expect(reloaded.state).toEqual({ city: 'Oslo', wet: true });
    expect((await reloaded.open()).messages).toEqual(tab.messages);
  });

  it('keeps the order that its client has, also for a result that comes late', async () => {
    const { one, two } = await newApp(servers);
    const activity = { type: 'ACTIVITY_SNAPSHOT', messageId: 'p', activityType: 'plan', content: {} };
    const calls = [...callTool('a1', 'c1', '{}'), ...callTool('a1', 'c2', '{}')];
    const tab = await one.tab().ask('Hi', [...calls, activity, result('c1', 'Early'), ...say('a2', 'Waiting')]);
    await tab.play([result('c2', 'Late')]);
    expect(tab.texts.slice(-2)).toEqual(['Late', 'Waiting']);
    expect((await two.tab().open()).messages).toEqual(tab.messages);
  });

  it('loses nothing to a tab that is behind, or that sends less', async () => {
    const { one, two } = await newApp(servers);
    await one.tab().ask('First', say('a1', 'One'));
    const behind = await two.tab().open();
    await (await one.tab().open()).ask('Second', say('a2', 'Two'));
    behind.setMessages([{ ...behind.messages[1], content: 'Shortened' }]);
    await behind.ask('Third', ['snapshot', ...say('a3', 'Three')]);
    expect((await one.tab().open()).texts).toEqual(['First', 'One', 'Second', 'Two', 'Third', 'Three']);
  });

  it('puts a tab that is behind in order when it reconnects', async () => {
    const { one, two } = await newApp(servers);
    const behind = await one.tab().ask('First');
    await (await two.tab().open()).ask('Second');
    await behind.ask('Third');
    expect((await behind.open()).texts).toEqual(['First', 'Second', 'Third']);
  });

  it("has one result for a front-end tool's call: the first that is no stand-in", async () => {
    const { one, two } = await newApp(servers);
    const answer = (tab, id, content) => {
      const others = tab.messages.filter((message) => message.content !== 'Forwarded to client');
      tab.setMessages([...others, { id, role: 'tool', toolCallId: 'c', content }]);
      return tab.play();
    };
    const tab = await one.tab().ask('Pay', [...callTool('a1', 'c', '{}'), result('c', 'Forwarded to client')]);
    const other = await two.tab().open();
    await answer(tab, 't1', 'Approved');
    await answer(other, 't2', 'Denied');
    expect((await two.tab().open()).messages).toEqual(tab.messages);

    // Some models use a call's id again in each turn.
    other.addMessage({ ...other.messages[1], id: 'a2' });
    await answer(other, 't3', 'Not now');
    expect((await two.tab().open()).texts).toEqual(['Pay', undefined, 'Approved', undefined, 'Not now']);
  });

  it("follows an agent's snapshot, which may change and remove messages", async () => {
    const { one, two } = await newApp(servers);
    const tab = await one.tab().ask('First', [...say('a1', 'Draft'), ...say('a2', 'Aside')]);
    const behind = await two.tab().open();
    const messages = [tab.messages[0], { ...tab.messages[1], content: 'Final' }];
    await tab.play([{ type: 'MESSAGES_SNAPSHOT', messages }]);
    await behind.ask('Second');
    expect((await two.tab().open()).texts).toEqual(['First', 'Final', 'Second']);
  });

  it('shows in previews and search, without tools and reasoning', async () => {
    const { one, log, ref } = await newApp(servers);
    await one
      .tab()
      .ask('Where is Narvik?', [...say('a', 'In ', 'Norway'), ...callTool('b', 'c', '{}'), result('c', '1')]);
    await eventually(async () => {
      const { sessions } = await log.listSessions({ prefix: 'copilotkit/user/', include: 'last_message' });
      expect(sessions).toMatchObject([{ ref, last_message: { role: 'assistant', text: 'In Norway' } }]);
      expect((await log.search('narvik')).hits).toMatchObject([{ ref, role: 'user' }]);
    });
  });

  it('grows with what is new, though each run has all messages and all state', async () => {
    const { one, log, ref } = await newApp(servers);
    const tab = one.tab();
    for (let turn = 10; turn < 30; turn++) {
      const text = `${turn} `.repeat(400);
      const { log: older = [], newest = [], document = '' } = tab.state;
      const state = { log: [...older, { text }], newest: [text, ...newest], document: document + text };
      await tab.ask(text, ['snapshot', ...say(`a${turn}`, text, text), setState(state)]);
    }
    const turns = [];
    for (const { type, data } of await eventsOf(log, ref)) {
      if (type === 'copilotkit.start') turns.push(0);
      turns[turns.length - 1] += sizeOf(data);
    }
    expect(turns[19]).toBeLessThan(turns[2] * 1.01);
    expect(turns.reduce((sum, size) => sum + size)).toBeLessThan(1.15 * sizeOf([tab.messages, tab.state]));
    const reloaded = await one.tab().open();
    expect([reloaded.messages, reloaded.state]).toEqual([tab.messages, tab.state]);
  });

  it('can be forked, and the fork goes on alone', async () => {
    const { one, log, ref } = await newApp(servers);
    await one.tab().ask('First', say('a1', 'One'));
    const { ref: to } = await one.call('sessionOf', { threadId: 'fork', ownerId: 'alice' });
    await log.fork(ref, { to });
    const fork = await one.tab('alice', 'fork').open();
    expect(fork.last).toMatchObject({ type: 'RUN_FINISHED', threadId: 'fork' });
    await fork.ask('Second');
    expect((await fork.open()).texts).toEqual(['First', 'One', 'Second']);
    expect((await one.tab().open()).texts).toEqual(['First', 'One']);
  });

  it('takes any text for an id, but not none', async () => {
    const { one, two } = await newApp(servers);
    const id = `../ü \n${'x'.repeat(300)}`;
    const tab = await one.tab('alice', id).ask('Hi', [...callTool(id, `${id}!`, '{}'), result(`${id}!`, 'Done')]);
    expect(tab.messages).toHaveLength(3);
    expect((await two.tab('alice', id).open()).messages).toEqual(tab.messages);
    const { ref } = await one.call('sessionOf', { threadId: '../x', ownerId: 'alice' });
    expect(ref).toMatch(/^copilotkit\/user\/~\w{32}$/);
    await expect(one.call('isRunning', { threadId: '' })).rejects.toThrow('threadId must be a non-empty string');
  });
});

describe('a reload in the middle of a run', () => {
  /** Reloads while the run waits after "Half", and gives the new tab once both have ended. */
  async function reloadDuring({ one, two }, tab, running) {
    await tab.shows('Half');
    const reloaded = two.tab();
    const opening = reloaded.open();
    await reloaded.shows('Half');
    await one.goOn();
    await Promise.all([running, opening]);
    expect(reloaded.messages).toEqual(tab.messages);
    expect(reloaded.events.flatMap(({ delta }) => delta ?? [])).toEqual(['Half', ' and half']);
    expect(reloaded.last.type).toBe('RUN_FINISHED');
    return reloaded;
  }
  const answer = say('answer', 'Half', 'wait', ' and half');

  it("gives the answer once, after a front-end tool's result", async () => {
    const app = await newApp(servers);
    const tab = await app.one.tab().ask('Where am I?', callTool('a', 'c', '{}'));
    tab.addMessage({ id: 't', role: 'tool', toolCallId: 'c', content: 'Oslo' });
    const reloaded = await reloadDuring(app, tab, tab.play(answer));
    expect(reloaded.texts).toEqual(['Where am I?', undefined, 'Oslo', 'Half and half']);
  });

  it('gives an open interrupt until it is answered, and then the answer once', async () => {
    const app = await newApp(servers);
    const interrupts = [{ id: 'i', reason: 'approval' }];
    await app.one.tab().ask('Pay', say('a', 'May I?'), { outcome: { type: 'interrupt', interrupts } });
    const resume = [{ interruptId: 'i', status: 'resolved', payload: true }];
    await (await app.two.tab().open()).play(['fail'], { resume });

    const tab = await app.one.tab().open();
    expect([tab.pendingInterrupts, tab.last.type]).toEqual([interrupts, 'RUN_ERROR']);
    const reloaded = await reloadDuring(app, tab, tab.play(['show input', ...answer], { resume }));
    expect(tab.agentInput.resume).toEqual(resume);
    expect([reloaded.texts, reloaded.pendingInterrupts]).toEqual([['Pay', 'May I?', 'Half and half'], []]);
  });

  it("gives an older agent's interrupt once, until the next run", async () => {
    const app = await newApp(servers);
    const interrupt = { type: 'CUSTOM', name: 'on_interrupt', value: 'Sure?' };
    const customIn = ({ events }) => events.filter(({ type }) => type === 'CUSTOM');
    const tab = app.one.tab();
    expect(customIn(await reloadDuring(app, tab, tab.ask('Pay', [interrupt, ...answer])))).toEqual([interrupt]);
    expect(customIn(await app.two.tab().open())).toEqual([interrupt]);
    await tab.play();
    expect(customIn(await app.two.tab().open())).toEqual([]);
  });

  it('follows an agent that sends two runs in one stream', async () => {
    const app = await newApp(servers);
    const tab = app.one.tab();
    await reloadDuring(app, tab, tab.ask('Hi', ['next run', ...answer]));
  });

  it('goes on after the tab that began it has closed, and mends a tab that reconnects', async () => {
    const { one, two } = await newApp(servers);
    const tab = one.tab();
    const activity = { type: 'ACTIVITY_SNAPSHOT', messageId: 'p', activityType: 'plan', content: {} };
    const running = tab.ask('Hi', [...think('r', 'Hmm'), activity, ...answer]);
    await tab.shows('Half');
    await tab.detachActiveRun();
    tab.abortRun();
    await running;

    // CopilotKit's page begins a connection with an empty snapshot, which these outlast.
    tab.setMessages(tab.messages.filter(({ role }) => role === 'reasoning' || role === 'activity'));
    tab.abortController = new AbortController();
    const opening = tab.open();
    await tab.shows('Half');
    expect([tab.texts, await two.isRunning()]).toEqual([['Hi', 'Hmm', {}, 'Half'], true]);
    await one.goOn();
    expect((await opening).texts).toEqual(['Hi', 'Hmm', {}, 'Half and half']);
  });

  it.each([
    ['looks for a run', { match: '^GET .*/user/[^/]*$' }],
    ['begins to follow it', { match: '^FOLLOW' }],
    ['reads the history', { match: '^GET .*/user/.*/events' }],
  ])('gives the answer once if the run ends as the connection %s', async (_, fault) => {
    const { one, two, threadId } = await newApp(servers);
    const running = one.tab().ask('Hi', answer);
    await one.reaches();
    const gate = `${threadId} request`;
    await two.call('setFaults', [{ ...fault, gate }]);
    const opening = two.tab().open();
    await two.reaches(gate);
    await one.goOn();
    await running;
    await two.goOn(gate);
    const { texts, events, last } = await opening;
    expect([texts, last.type]).toEqual([['Hi', 'Half and half'], 'RUN_FINISHED']);
    expect(events.filter(({ delta }) => delta)).toEqual([]);
  });

  it('does not take a run that begins as it connects for one that has crashed', async () => {
    const { one, two, threadId } = await newApp(servers);
    const gate = `${threadId} request`;
    await two.call('setFaults', [{ match: '^GET .*/user/.*/events', gate }]);
    const tab = two.tab();
    const opening = tab.open();
    await two.reaches(gate);
    const running = one.tab().ask('Hi', answer);
    await one.reaches();
    await two.goOn(gate);
    await tab.shows('Half');
    await one.goOn();
    await Promise.all([running, opening]);
    expect([tab.texts, tab.last.type]).toEqual([['Hi', 'Half and half'], 'RUN_FINISHED']);
  });

  it('lets go of its live stream when the tab closes', async () => {
    const { one, two } = await newApp(servers);
    const running = one.tab().ask('Hi', answer);
    await one.reaches();
    const tab = two.tab();
    const opening = tab.open();
    await tab.shows('Half');
    expect((await two.call('status')).streams).toBe(1);
    await tab.detachActiveRun();
    tab.abortRun();
    await eventually(async () => (await two.call('status')).streams === 0);
    await one.goOn();
    await Promise.all([running, opening]);
  });
});

describe('a run', () => {
  it('is the only one of its thread, on any copy', async () => {
    const { one, two } = await newApp(servers);
    const running = one.tab().ask('First', say('a', 'wait', 'One'));
    await one.reaches();
    expect((await two.tab().ask('Second')).events).toMatchObject([{ code: 'THREAD_ALREADY_RUNNING' }]);
    await one.goOn();
    await running;
    expect([await two.isRunning(), (await two.tab().open()).texts]).toEqual([false, ['First', 'One']]);
  });

  it('may supersede the one before it, which keeps its partial answer', async () => {
    const { one, two } = await newApp(servers, { options: { onConcurrentRun: 'supersede' } });
    const running = one.tab().ask('First', say('a1', 'Half', 'wait', ' more'));
    await one.reaches();
    await two.tab().ask('Second', say('a2', 'Two'));
    expect((await running).last.outcome).toEqual({ type: 'cancelled' });
    expect((await two.tab().open()).texts).toEqual(['First', 'Half', 'Second', 'Two']);
  });

  it('stops from another copy, with all that was open closed and kept', async () => {
    const { one, two, threadId } = await newApp(servers);
    const [tab, watcher] = [one.tab(), two.tab()];
    const open = [{ type: 'STEP_STARTED', stepName: 'think' }, ...callTool('a1', 'c', '{}').slice(0, -1)];
    const running = tab.ask('Hi', [...open, ...say('a2', 'Half', 'wait', ' more')], { runId: 'this run' });
    await one.reaches();
    const watching = watcher.open();
    await watcher.shows('Half');

    expect(await two.tab().stop('an earlier run')).toBe(false);
    expect(await two.tab().stop('this run')).toBe(true);
    expect([await two.isRunning(), await two.tab().stop()]).toEqual([false, false]);
    await one.reaches(`aborted ${threadId}`);
    await one.goOn();
    await Promise.all([running, watching]);
    expect(tab.texts).toEqual(['Hi', undefined, expect.stringContaining('stop_requested'), 'Half']);
    for (const each of [tab, watcher, await two.tab().open()]) {
      expect([each.messages, each.last.outcome]).toEqual([tab.messages, { type: 'cancelled' }]);
    }
  });

  it('stops before its agent has sent anything', async () => {
    const { one, two } = await newApp(servers);
    const running = one.tab().ask('Hi', [], { isSlow: true });
    await one.reaches();
    expect(await two.tab().stop()).toBe(true);
    expect((await running).events.map(({ type }) => type)).toEqual(['RUN_STARTED', 'RUN_FINISHED']);
  });

  it.each([
    ['fails', [[...say('a', 'Half').slice(0, -1), 'fail']], ['Hi', 'Half'], 'The model is down'],
    ['sends nothing', [[], { isSilent: true }], ['Hi'], expect.any(String)],
  ])('ends in an error, which a reload shows too, if its agent %s', async (_, script, texts, message) => {
    const { one, two } = await newApp(servers);
    for (const tab of [await one.tab().ask('Hi', ...script), await two.tab().open()]) {
      expect([tab.texts, tab.last]).toEqual([texts, { type: 'RUN_ERROR', code: 'INCOMPLETE_STREAM', message }]);
    }
  });
});

it.each([
  [{ leaseSeconds: 0.5 }, 'leaseSeconds must be a whole number from 1 to 3600'],
  [{ leaseSeconds: 15_000 }, 'leaseSeconds must be a whole number from 1 to 3600'],
  [{ onConcurrentRun: 'queue' }, 'onConcurrentRun must be "throw" or "supersede"'],
  [{ client: null }, 'client must be a SessionlogClient'],
])('refuses the option %j when it is made', async (options, message) => {
  await expect(newApp(servers, { options })).rejects.toThrow(message);
});

describe("a thread's owner", () => {
  it('is the only user who can open, stop or run it', async () => {
    const { one, two, client, ref } = await newApp(servers);
    const running = one.tab().ask('Mine', say('a', 'wait', 'Yours'));
    await one.reaches();
    const other = two.tab('bob');
    expect([(await other.open()).events, await other.stop(), await two.isRunning('bob')]).toEqual([[], false, false]);
    await one.goOn();
    await running;

    const quiet = jest.spyOn(console, 'error').mockImplementation();
    await expect(other.ask('Not mine')).rejects.toThrow('404');
    quiet.mockRestore();
    expect((await two.tab().open()).texts).toEqual(['Mine', 'Yours']);
    const { sessions } = await client.admin.listSessions({ prefix: 'copilotkit/user/' });
    expect(sessions).toMatchObject([{ principal: 'alice', ref }]);
  });

  it('is the next to run it, once retention has taken the claim', async () => {
    const { one, client, threadId } = await newApp(servers);
    await one.tab().ask('Mine');
    const { sessions } = await client.listSessions({ prefix: 'copilotkit/owners/' });
    expect(JSON.stringify(await eventsOf(client, sessions[0].ref))).not.toMatch(new RegExp(`alice|${threadId}`));
    await prune(client, sessions[0].ref);
    await one.tab('bob').ask('Now mine');
    expect((await one.tab('bob').open()).texts).toEqual(['Now mine']);
    expect(await one.call('run', { threadId, ownerId: 'alice' })).toMatchObject({ name: 'ThreadAccessDeniedError' });
  });

  it('is one of those who race for a new id', async () => {
    const { one, two, threadId } = await newApp(servers);
    const owners = ['alice', 'bob', 'carol', 'dave', '', undefined];
    const runs = await Promise.all(owners.map((ownerId, n) => [one, two][n % 2].call('run', { threadId, ownerId })));
    expect(runs.map((run) => run.name ?? run.at(-1).type).sort()).toEqual([
      'RUN_FINISHED',
      ...Array(5).fill('ThreadAccessDeniedError'),
    ]);
  });

  it("may be anonymous or the server, and neither is the user who has the token's name", async () => {
    const { one, two, copyOn } = await newApp(servers);
    const messages = [{ id: 'm', role: 'user', content: 'Hi' }];
    const owners = ['', undefined, 'me'];
    for (const [index, ownerId] of owners.entries()) {
      await one.call('run', { threadId: `t${index}`, ownerId, messages });
      const seen = await Promise.all(owners.map((id) => two.call('connect', { threadId: `t${index}`, ownerId: id })));
      expect(seen.map(({ length }) => length > 0)).toEqual(owners.map((id) => id === ownerId));
    }
    const anonymous = await copyOn(servers[0], { isAnonymous: true });
    expect((await anonymous.tab('me', 't0').open()).texts).toEqual(['Hi']);
    expect((await anonymous.tab('me', 't2').open()).texts).toEqual([]);
  });
});
