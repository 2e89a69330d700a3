import { ErrorCode, NatsError } from 'nats';
import { Bus, OrderedReader, Stream } from '#broker';
import { createLogger } from '#runtime';
import { eventually, newTenant, sharedStack } from '../support';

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

// There it would count against `max_consumers` until the node is back.
describe('a consumer on a node that is down', () => {
  /** Less than NATS takes to drop an idle consumer by itself. */
  const BEFORE_EXPIRY = { timeoutMs: 25_000 };
  let bus: Bus, stream: Stream;

  const consumers = async () => (await stream.info()).state.consumer_count;

  /** NATS creates so many consumers, and their confirmations are lost. */
  function leaveUnanswered(count: number) {
    const request = bus.connection.request.bind(bus.connection);
    jest.spyOn(bus.connection, 'request').mockImplementation(async (subject: string, ...rest) => {
      const reply = await request(subject, ...rest);
      if (subject.includes('.CONSUMER.CREATE.') && count-- > 0) throw NatsError.errorForCode(ErrorCode.Timeout);
      return reply;
    });
  }

  beforeEach(async () => {
    bus = await Bus.connect(sharedStack().natsUrl, 'test', createLogger('silent'));
    stream = new Stream(bus, newTenant(), false);
    await (await bus.connection.jetstreamManager()).streams.add({ name: stream.name });
  });
  afterEach(async () => {
    await (await bus.connection.jetstreamManager()).streams.delete(stream.name);
    await bus.close();
  });

  it('is deleted though the first request for that is lost', async () => {
    const reader = await OrderedReader.open(bus, stream, 0);
    expect(await consumers()).toBe(1);
    jest.spyOn(bus, 'request').mockRejectedValueOnce(new Error('Lost.'));
    reader.close();
    await eventually(async () => expect(await consumers()).toBe(0), BEFORE_EXPIRY);
  });

  it('is replaced four times if its creation gets no answer', async () => {
    await stream.publish(stream.name, Buffer.from('1'));
    leaveUnanswered(4);
    const reader = await OrderedReader.open(bus, stream, 0);
    expect(await reader.next(30_000)).toMatchObject([{ position: 1 }]);
    reader.close();
  });

  it('fails the reader the fifth time, and none is left', async () => {
    leaveUnanswered(5);
    await expect(OrderedReader.open(bus, stream, 0)).rejects.toThrow('TIMEOUT');
    await eventually(async () => expect(await consumers()).toBe(0), BEFORE_EXPIRY);
  });
});
