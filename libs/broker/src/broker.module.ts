import { Module } from '@nestjs/common';
import { required } from '#domain';
import { Bus } from './bus';
import { BrokerSettings, Host, Logger } from './host';
import { ObjectStore } from './object-store';
import { checkSubscriptions, warningOfDrift } from './provisioning/check-server';
import { provision, refuseOldServices, whyNoDrafts } from './provisioning/provision';
import { Room } from './room';
import { Shards } from './shards';

function connectBus(settings: BrokerSettings, host: Host, logger: Logger): Promise<Bus> {
  const url = required(settings.natsUrl, 'SESSIONLOG_NATS_URL');
  return host.reach('NATS', async () => {
    const bus = await Bus.connect(url, 'sessionlog', logger, settings.natsLogin);
    try {
      // A command may be about to restore, and lays out nothing yet.
      await (host.serves ? prepare(bus, settings, logger) : refuseOldServices(bus));
    } catch (error) {
      await bus.close();
      throw error;
    }
    host.onEnd(() => bus.close());
    return bus;
  });
}

async function prepare(bus: Bus, settings: BrokerSettings, logger: Logger): Promise<void> {
  await provision(bus, settings, null);
  await checkSubscriptions(bus);
  const drift = warningOfDrift(bus.connection.info?.version ?? '0', settings.replicas);
  if (drift) logger.warn({}, drift);
  const why = await whyNoDrafts(bus, settings);
  if (why) logger.warn({}, `Drafts will be refused. ${why}`);
}

@Module({
  providers: [
    { provide: Bus, inject: [BrokerSettings, Host, Logger], useFactory: connectBus },
    Shards,
    Room,
    ObjectStore,
  ],
  exports: [Bus, Shards, Room, ObjectStore],
})
export class BrokerModule {}
