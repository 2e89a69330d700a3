import { chatRef, SessionlogChatStore } from '@sessionlog/client/ai-sdk';
import { eventually } from '../../support';
import { collect, eventsOf, hide, newClient } from '../support/tenant';
import { answerTool, chatApp, fileOf, said, shows, view } from './app';

const ref = chatRef('c');
const fileUrl = ({ chatId, fileId }) => `/files/${chatId}/${fileId}`;
const many = (count, word) =>
  Array.from({ length: count }, (_, index) => said(`${word}${index}`, 'user', `${word} ${index}`));

describe("the store's chats", () => {
  let client, connect, app, store, page;
  beforeEach(async () => {
    ({ client, connect } = await newClient());
    app = chatApp({ client, fileUrl });
    store = app.store;
    page = await app.open();
  });

  const everything = async () => JSON.stringify(await collect(client.admin.exportPrincipal('me')));
  const found = (q, count) =>
    eventually(async () => {
      const { items, stale } = await store.search(q);
      return !stale && items.length === count && items;
    });

  it("lists in pages, renames, searches and deletes, and never shows another principal's", async () => {
    for (const id of ['a', 'b/1', 'c'])
      await store.save(id, [said('q', 'user', `About ${id}`), said('a', 'assistant', `Lisbon ${id}`)]);
    await store.rename('b/1', 'Named');
    const first = await store.list({ limit: 2 });
    const second = await store.list({ limit: 2, after: first.next });
    expect([...first.items, ...second.items].map(({ id, title, preview }) => [id, title, preview])).toEqual([
      ['c', 'About c', 'Lisbon c'],
      ['b/1', 'Named', 'Lisbon b/1'],
      ['a', 'About a', 'Lisbon a'],
    ]);
    expect(second.next).toBeNull();
    expect((await found('lisbon', 3))[0]).toEqual({
      chatId: 'c',
      title: 'About c',
      messageId: 'a',
      snippet: 'Lisbon c',
      matches: [[0, 6]],
    });

    const theirs = new SessionlogChatStore({ client, principal: 'other' });
    await theirs.delete('a');
    expect([
      (await theirs.list()).items,
      (await theirs.search('lisbon')).items,
      (await theirs.load('a')).messages,
    ]).toEqual([[], [], []]);

    await store.delete('b/1');
    await client.admin.placeHold(chatRef('a'), { principal: 'me', reason: 'Case 1' });
    await expect(store.delete('a')).rejects.toMatchObject({ code: 'ON_HOLD' });
    await expect(store.rename('b/1', 'Back')).rejects.toMatchObject({ code: 'NOT_FOUND' });
    expect((await store.list()).items.map(({ id }) => id)).toEqual(['c', 'a']);
  });

  it('saves every kind of part as it is, and writes only what differs', async () => {
    const plain = new SessionlogChatStore({ client });
    const parts = [
      { type: 'reasoning', text: 'Hm', providerMetadata: { acme: { signature: 's' } } },
      { type: 'dynamic-tool', toolName: 'find', toolCallId: '1', state: 'output-available', input: {}, output: [1] },
      { type: 'source-url', sourceId: 's', url: 'https://source.test/' },
      { type: 'data-chart', id: 'd', data: { x: 1 } },
      fileOf('photo'),
    ];
    const messages = [said('s', 'system', 'Be brief'), { id: 'a', role: 'assistant', metadata: { cost: 1 }, parts }];
    await plain.save('c', messages);
    await plain.save('c', [...messages, said('q', 'user', 'More')]);
    await store.save('c', (await store.load('c')).messages);
    expect((await plain.load('c')).messages).toEqual([...messages, said('q', 'user', 'More')]);
    expect(await eventsOf(client, ref)).toHaveLength(3);

    await plain.save('c', [said('n', 'user', 'New')]);
    expect([await app.stored(), (await store.list()).items[0].title]).toEqual([['New'], 'New']);
    await expect(plain.save('c', [messages[0], messages[0]])).rejects.toMatchObject({ fault: 'invalid' });
  });

  it('saves any count whole or not at all, and branches within it', async () => {
    await store.save('c', many(2, 'old'));
    let appends = 0;
    const fetch = (url, init) =>
      init.method === 'POST' && String(url).endsWith('/events') && ++appends > 1
        ? Promise.resolve(new Response('', { status: 403 }))
        : globalThis.fetch(url, init);
    await expect(
      new SessionlogChatStore({ client: connect({ fetch }) }).save('c', many(1_200, 'new')),
    ).rejects.toThrow();
    expect([await app.stored(), (await store.list()).items[0].title]).toEqual([['old 0', 'old 1'], 'old 0']);

    await store.save('c', many(1_200, 'new'));
    expect(await app.stored()).toEqual(view(many(1_200, 'new')));
    expect(await app.stored(await store.branch('c', { messageId: 'new1100' }))).toEqual(view(many(1_101, 'new')));
  });

  it("keeps the user's and the model's files in blobs, through an edit and a branch", async () => {
    const [photo, drawing] = [fileOf('photo'), new Uint8Array(6e6).fill(7)];
    const answer = await app.begin(page, () => page.sendMessage({ text: 'Copy it', files: [photo] }), 'Here.');
    const watcher = await app.open();
    const watched = watcher.resumeStream();
    await shows(watcher, 'Here.');
    answer.emit({ type: 'file', mediaType: 'image/png', data: drawing });
    answer.finish();
    await Promise.all([watched, answer.sent]);

    const events = await eventsOf(client, ref, { type: 'message' });
    const [photoId, drawingId] = events.map(({ blobs }) => blobs[0]);
    expect(JSON.stringify(events).length).toBeLessThan(2_000);
    expect(view(watcher.messages)).toEqual([
      `file /files/c/${photoId} | Copy it`,
      `Here. | file /files/c/${drawingId}`,
    ]);
    const response = await store.file(await store.branch('c'), drawingId);
    expect(response.headers.get('content-disposition')).toBe('attachment');
    expect(Buffer.from(await response.arrayBuffer()).equals(drawing)).toBe(true);
    expect((await store.file('another', drawingId)).status).toBe(404);

    const [{ id: messageId, parts }] = watcher.messages;
    await app.turn(watcher, () => watcher.sendMessage({ messageId, text: 'Name it', files: [parts[0]] }), 'A cat.');
    expect(app.prompts.at(-1)).toMatchObject([{ parts: [photo, { text: 'Name it' }] }]);
  });

  it('edits, regenerates and branches, and finds only what a chat still shows', async () => {
    await app.turn(page, 'First?', 'Apple one.');
    await app.turn(page, 'Second?', 'Apple two.');
    await app.turn(page, () => page.regenerate(), 'Apple again.');
    expect(await app.stored()).toEqual(['First?', 'Apple one.', 'Second?', 'Apple again.']);
    const branch = await store.branch('c', { messageId: page.messages[1].id });

    await app.turn(page, () => page.sendMessage({ text: 'Edited?', messageId: page.messages[0].id }), 'Pear.');
    expect([await app.stored(), await app.stored(branch)]).toEqual([
      ['Edited?', 'Pear.'],
      ['First?', 'Apple one.'],
    ]);
    expect((await store.list()).items.find(({ id }) => id === 'c')).toMatchObject({
      title: 'Edited?',
      preview: 'Pear.',
    });
    expect(await found('apple', 1)).toMatchObject([{ chatId: branch }]);
    await expect(store.branch('c', { messageId: 'none' })).rejects.toMatchObject({ fault: 'not_found' });
  });

  it('leaves no copy of a removed message that was edited, nor of its file or title', async () => {
    await app.turn(
      page,
      () => page.sendMessage({ text: 'Mine is hunter2', files: [fileOf('scan')] }),
      'You said hunter2.',
    );
    const [{ id: messageId }] = page.messages;
    const [fileId] = (await eventsOf(client, ref))[0].blobs;
    await app.turn(page, () => page.sendMessage({ text: 'It is hunter2', messageId }), 'Noted.');
    expect((await store.list()).items[0].title).toBe('It is hunter2');
    const before = (await store.load('c')).messages;

    await store.removeMessage('c', messageId);
    await store.save('c', [said('s', 'user', 'Be brief'), ...before]);
    expect(await store.load('c')).toMatchObject({ states: { [messageId]: 'removed' } });
    await app.turn(page, 'Next?', 'Yes.');
    expect(view(app.prompts.at(-1))).toEqual(['Be brief', '[redacted]', 'Noted.', 'Next?']);
    expect((await everything()) + JSON.stringify(await store.list())).not.toContain('hunter2');
    expect((await store.file('c', fileId)).status).toBe(404);
  });

  it('leaves no copy of a removed answer that was regenerated and continued, and waits for one that is written', async () => {
    await app.turn(page, 'Keep this', 'Let me see. Earlier');
    const asking = await app.begin(page, () => page.regenerate(), 'Let me see.');
    asking.call('book');
    asking.finish('tool-calls');
    await asking.sent;
    await answerTool.book(page);
    const answer = await app.begin(page, () => page.sendMessage(), 'Booked.');
    await expect(store.removeMessage('c', page.lastMessage.id)).rejects.toMatchObject({ fault: 'busy' });
    answer.finish();
    await answer.sent;

    await store.removeMessage('c', page.lastMessage.id);
    expect(await app.stored()).toEqual(['Keep this', '[redacted]']);
    expect(await everything()).not.toMatch(/Let me see|Booked|guests/);
  });

  it('lets no old copy bring back a message that was removed or dropped', async () => {
    await app.turn(page, 'First?', 'One.');
    await app.turn(page, 'It is hunter2', 'Noted.');
    const before = structuredClone(page.messages);
    const message = before[2];
    await store.removeMessage('c', message.id);
    expect((await app.post({ message })).status).toBe(409);

    await app.turn(page, () => page.sendMessage({ text: 'Edited?', messageId: before[0].id }), 'Two.');
    for (const trigger of ['submit-message', 'regenerate-message'])
      expect((await app.post({ message, trigger })).status).toBe(409);
    await store.save('c', before);
    expect(await app.stored()).toEqual(['First?', 'One.', '[redacted]', 'Noted.']);
    expect(await everything()).not.toContain('hunter2');
  });

  it('previews the last message that a chat has, not one that it has dropped', async () => {
    const preview = async () => (await store.list()).items[0].preview;
    const question = '😀'.repeat(201);
    const first = await app.begin(page, question, 'Dropped.');
    const asLogged = await preview();
    first.finish();
    await first.sent;
    const again = await app.begin(page, () => page.regenerate(), 'Again.');
    expect([asLogged, await preview()]).toEqual(['😀'.repeat(200), asLogged]);
    again.finish();
    await again.sent;
    expect(await preview()).toBe('Again.');
    await store.save('c', []);
    expect(await preview()).toBeNull();
  });

  it("loads a share's frozen copy, also one that was made during an answer", async () => {
    await app.turn(page, () => page.sendMessage({ text: 'Look', files: [fileOf('photo')] }), 'One.');
    const answer = await app.begin(page, 'Second?', 'Two.');
    const { token } = await client.createShare(ref);
    const shared = async () => view((await new SessionlogChatStore({ client: connect({ token }) }).load('c')).messages);
    const frozen = [`file ${fileOf('photo').url} | Look`, 'One.', 'Second?'];
    expect(await shared()).toEqual(frozen);
    answer.finish();
    await answer.sent;
    expect(await shared()).toEqual(frozen);
  });

  it('never gives a chat that retention has cut, or a newer format, to a page or a model', async () => {
    await client.append(chatRef('newer'), { type: 'message', id: 'm', role: 'user', data: { format: 3 } });
    await expect(store.load('newer')).rejects.toMatchObject({ fault: 'unreadable' });
    expect((await store.list()).items).toMatchObject([{ id: 'newer', title: null }]);

    await app.turn(page, 'First?', 'One.');
    await hide(client, ref);
    await expect(store.load('c')).rejects.toMatchObject({ fault: 'aged_out' });
    expect((await app.post({ message: said('q', 'user', 'Still there?') })).status).toBe(410);
  });

  it('opens what version 0.1 recorded, goes on with it, and removes from it', async () => {
    const text = (delta) => [
      { type: 'text-start', id: 't' },
      { type: 'text-delta', id: 't', delta },
      { type: 'text-end', id: 't' },
    ];
    const recorded = (id, messageId, chunks) => [
      { type: 'answer.start', id, data: { format: 1 } },
      ...[{ type: 'start', messageId }, ...chunks].map((data) => ({ type: 'answer.chunk', id, data })),
      { type: 'answer.end', id, data: { format: 1 } },
    ];
    await client.append(ref, [
      ...recorded('1', 'a', text('Secret.')),
      ...recorded('2', 'a', text('Continued.')),
      ...recorded('3', 'b', text('Half')).slice(0, -2),
    ]);
    expect([await app.stored(), (await store.load('c')).states]).toEqual([
      ['Secret. | Continued.', 'Half'],
      { b: 'interrupted' },
    ]);

    await app.turn(await app.open(), 'Next?', 'Yes.');
    await store.removeMessage('c', 'a');
    expect(await app.stored()).toEqual(['[redacted]', 'Half', 'Next?', 'Yes.']);
    expect(await everything()).not.toMatch(/Secret|Continued/);
  });
});
