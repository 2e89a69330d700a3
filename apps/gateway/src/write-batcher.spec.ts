import 'reflect-metadata';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { Outage } from '#domain';
import { unpack } from '#wire';
import { WriteBatcher } from './write-batcher';

async function send(appends: object[], body = Buffer.from('{}')) {
  const requestMany = jest.fn();
  const batcher = new WriteBatcher({ requestMany } as never);
  const statuses: number[][] = appends.map(() => []);
  appends.forEach((fields, index) => {
    const append = { token: 'token', requestId: 'id', ref: 'main', bodyBytes: body.length, ...fields };
    void batcher.send('subject', 'tenant', append, body).then(({ status }) => statuses[index].push(status));
  });
  await nextTurn();
  return { statuses, batches: requestMany.mock.calls.map(([, message, handlers]) => ({ message, ...handlers })) };
}

describe('the appends of one turn', () => {
  it('travel together, and each is answered once, though the batch fails halfway', async () => {
    const { batches, statuses } = await send([{ ref: 'a' }, { ref: 'b' }]);
    expect(batches.map(({ message }) => unpack(message).header)).toMatchObject([[{ ref: 'a' }, { ref: 'b' }]]);

    expect(batches[0].onReply({ data: Buffer.from('1 200 {}') })).toBe(false);
    batches[0].onFailure(new Outage('Timed out.'));
    await nextTurn();
    expect(statuses).toEqual([[503], [200]]);
  });

  it.each(['token', 'ref', 'key', 'principal'])('fit in a message, however long their %s', async (field) => {
    const { batches } = await send(Array(128).fill({ [field]: '"'.repeat(60_000) }));
    expect(Math.max(...batches.map(({ message }) => message.length))).toBeLessThan(8 * 1024 * 1024);
    expect(batches.flatMap(({ message }) => unpack(message).header)).toHaveLength(128);
  });
});
