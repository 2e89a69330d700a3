import { chatRef } from '@sessionlog/client/ai-sdk';
import { eventsOf, newClient } from '../support/tenant';
import { chatApp, fileOf, shows, view } from './app';

describe("the store, past sessionlog's limits", () => {
  let client, app;
  beforeEach(async () => {
    ({ client } = await newClient());
    app = chatApp({ client });
  });

  it('completes a resumed answer from the message when a chunk is too large for the draft', async () => {
    const answer = await app.begin(await app.open(), 'Question?', 'Start ');
    const watcher = await app.open();
    const watched = watcher.resumeStream();
    await shows(watcher, 'Start ');
    answer.say('x'.repeat(7_500_000));
    answer.call('locate');
    answer.finish('tool-calls');
    await Promise.all([watched, answer.sent]);
    const whole = `Start ${'x'.repeat(7_500_000)} | tool-locate input-available`;
    expect([view(watcher.messages)[1] === whole, (await app.stored())[1] === whole]).toEqual([true, true]);
  });

  it('keeps more files in a message than an event can name', async () => {
    const messages = [{ id: 'm', role: 'user', parts: Array.from({ length: 101 }, (_, index) => fileOf(`${index}`)) }];
    await app.store.save('c', messages);
    expect((await app.store.load('c')).messages).toEqual(messages);
    expect((await eventsOf(client, chatRef('c')))[0].blobs).toHaveLength(100);
  });
});
