import { Injectable } from '@nestjs/common';
import { Bus } from './bus';
import { BrokerSettings } from './host';
import { readLayout } from './layout';
import { Stream } from './stream';
import { logStreamName, STAND_IN_STREAM } from './subjects';

export const MOST_SHARDS = 64;

/** The log's streams. There are none until `open`, because after NATS has lost its store only Postgres knows how many. */
@Injectable()
export class Shards {
  streams: readonly Stream[] = [];
  /** One for all shards. */
  readonly standIns: Stream;

  constructor(
    private readonly bus: Bus,
    private readonly settings: BrokerSettings,
  ) {
    this.standIns = new Stream(bus, STAND_IN_STREAM, false);
  }

  open(count: number): this {
    if (count <= this.streams.length) return this;
    const direct = this.settings.replicas === 1;
    this.streams = Array.from({ length: count }, (_, shard) => new Stream(this.bus, logStreamName(shard), direct));
    return this;
  }

  /** The gateway may start on an empty NATS, before a service that can ask Postgres has laid out the log. */
  async openIfLaidOut(): Promise<void> {
    if (this.streams.length === 0) this.open((await readLayout(this.bus)).layout?.shards ?? 0);
  }

  stream(shard: number): Stream {
    const stream = this.streams[shard];
    if (!stream) throw new Error(`There is no shard ${shard}.`);
    return stream;
  }

  /** Each one's last position. */
  ends(): Promise<number[]> {
    return Promise.all(this.streams.map((stream) => stream.lastPosition()));
  }
}
