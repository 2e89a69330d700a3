import { Bus, OrderedReader, Stream } from '#broker';
import { createLogger } from '#runtime';
import { newTenant, sharedStack } from '../support';

// In a cluster, a new consumer can be placed on a replica that has not yet got all that the projector has.
it('gives nothing twice when its consumer starts on a stream that is behind', async () => {
  const bus = await Bus.connect(sharedStack().natsUrl, 'test', createLogger('silent'));
  const manager = await bus.connection.jetstreamManager();
  const name = newTenant();
  await manager.streams.add({ name, subjects: [name] });
  try {
    const stream = new Stream(bus, name, false);
    await stream.publish(name, Buffer.from('1'));
    const reader = await OrderedReader.open(bus, stream, 3);
    for (const text of ['2', '3', '4', '5']) await stream.publish(name, Buffer.from(text));

    const positions = [];
    while (positions.at(-1) !== 5) positions.push(...(await reader.next(1000)).map(({ position }) => position));
    reader.close();
    expect(positions).toEqual([4, 5]);
  } finally {
    await manager.streams.delete(name);
    await bus.close();
  }
});

it('pulls again from a new consumer that nobody answers for yet', async () => {
  const bus = await Bus.connect(sharedStack().natsUrl, 'test', createLogger('silent'));
  const manager = await bus.connection.jetstreamManager();
  const stream = new Stream(bus, `unannounced-${process.pid}`, false);
  await manager.streams.add({ name: stream.name });
  try {
    await stream.publish(stream.name, Buffer.from('1'));
    const reader = await OrderedReader.open(bus, stream, 0);
    const [{ name, config }] = await manager.consumers.list(stream.name).next();
    await manager.consumers.delete(stream.name, name);
    const read = reader.next(30_000);
    await bus.connection.flush();
    await manager.consumers.add(stream.name, { ...config, name });
    expect(await read).toMatchObject([{ position: 1 }]);
    reader.close();
  } finally {
    await manager.streams.delete(stream.name);
    await bus.close();
  }
});
