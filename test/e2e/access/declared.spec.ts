import { MODULE_METADATA, PATH_METADATA } from '@nestjs/common/constants';
import { MetadataScanner } from '@nestjs/core';
import { PATTERN_EXTRAS_METADATA, PATTERN_METADATA } from '@nestjs/microservices/constants';
import { operations } from '#contracts';
import { OPERATION } from '#runtime';
import { internal } from '#wire';
import { GatewayModule } from '../../../apps/gateway/src/gateway.module';
import { IngestModule } from '../../../apps/ingest/src/ingest.module';
import { ReplayModule } from '../../../apps/replay/src/replay.module';
import { RetentionModule } from '../../../apps/retention/src/retention.module';
import { SessionLifecycleModule } from '../../../apps/session-lifecycle/src/session-lifecycle.module';

/** Every method of the modules' controllers that NestJS would serve, because it has the metadata `key`. */
function handlersOf(key: string, ...modules: object[]) {
  return modules
    .flatMap((module) => Reflect.getMetadata(MODULE_METADATA.CONTROLLERS, module))
    .flatMap(({ prototype }) => new MetadataScanner().getAllMethodNames(prototype).map((name) => prototype[name]))
    .filter((method) => Reflect.hasMetadata(key, method))
    .map((method) => ({
      address: String(Reflect.getMetadata(key, method)),
      operation: Reflect.getMetadata(OPERATION, method),
      extras: Reflect.getMetadata(PATTERN_EXTRAS_METADATA, method),
    }));
}

const names = Object.keys(operations).toSorted();

describe('every HTTP route', () => {
  const routes = handlersOf(PATH_METADATA, GatewayModule);

  it('is under the access rule of an operation, and only bindings, and following and uploading in parts over NATS, have no route', () => {
    const guarded = routes.filter(({ operation }) => operation !== 'public').map(({ operation }) => operation);
    expect(guarded.toSorted()).toEqual(
      names.filter((name) => !/^(binding\.|events\.follow|blob\.(part|abort))/.test(name)),
    );
  });

  it('is public only if it serves health or the dashboard', () => {
    const open = routes.filter(({ operation }) => operation === 'public').map(({ address }) => address);
    expect(open.toSorted()).toEqual(['admin,admin/*', 'healthz', 'readyz']);
  });
});

describe('every NATS handler', () => {
  const handlers = handlersOf(PATTERN_METADATA, IngestModule, ReplayModule, RetentionModule, SessionLifecycleModule);

  it('that callers can reach is admitted under the operation that its subject names', () => {
    const reachable = handlers.filter(({ address }) => address.startsWith('sessionlog.v1.'));
    expect(reachable.toSorted((a, b) => (a.address < b.address ? -1 : 1))).toEqual(
      names.map((operation) => ({ address: `sessionlog.v1.${operation}`, operation, extras: { operation } })),
    );
  });

  it('that only the gateway can reach declares its operation too', () => {
    expect(handlers.filter(({ address }) => !address.startsWith('sessionlog.v1.'))).toMatchObject([
      { address: internal.writeBatch['events.append'], operation: 'events.append' },
      { address: internal.writeBatch['draft.write'], operation: 'draft.write' },
      { address: internal.transfer('blob.part'), operation: 'blob.part' },
      { address: internal.transfer('blob.upload'), operation: 'blob.upload' },
      { address: internal.follow, operation: 'events.read' },
      { address: internal.transfer('blob.read'), operation: 'blob.read' },
    ]);
  });
});
