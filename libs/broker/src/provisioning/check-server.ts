import { createInbox, ErrorCode, type JetStreamManager, NatsError } from 'nats';
import { limits, Misconfigured } from '#domain';
import type { Bus } from '../bus';
import type { BrokerSettings } from '../host';
import { inMib } from './account';
import { hasCode } from './ensure-stream';

const NEEDED_PAYLOAD_BYTES = limits.requestBytes + 512 * 1024;
const NO_JETSTREAM_FOR_ACCOUNT = 10039;
/** For all five services in one process, before any live stream. */
const NEEDED_SUBSCRIPTIONS = 200;
/** The inboxes of the bus and of the client. */
const OWN_SUBSCRIPTIONS = 2;

/** Before it, a node that comes back from a crash can hold other messages than the leader, and NATS does not notice. */
const STEADY_REPLICAS = '2.12.0';

const isBefore = (version: string, other: string) => version.localeCompare(other, 'en', { numeric: true }) < 0;

/** Refuses a server, or a user of it, that sessionlog cannot work with. */
export async function checkServer(bus: Bus, { replicas }: BrokerSettings): Promise<JetStreamManager> {
  // An account's or a user's own max_payload is announced only after the login.
  await bus.connection.flush();
  const { version = '0', max_payload = 0 } = bus.connection.info ?? {};
  if (isBefore(version, '2.9.10')) throw new Misconfigured(`nats-server is ${version}; 2.9.10 or later is needed.`);
  if (replicas > 1 && isBefore(version, '2.10.27')) {
    throw new Misconfigured(
      `SESSIONLOG_REPLICAS is ${replicas}, but nats-server ${version} can lose acknowledged writes when replicated. Use ${STEADY_REPLICAS} or later.`,
    );
  }
  if (max_payload < NEEDED_PAYLOAD_BYTES) {
    throw new Misconfigured(
      `NATS takes messages of ${inMib(max_payload)} (max_payload). sessionlog needs "max_payload: 8MB" on the server, ` +
        'and no lower limit on its account or user.',
    );
  }
  return bus.connection.jetstreamManager().catch((error: Error) => Promise.reject(explain(error)));
}

/** The services still start on such a server, since a deployment may have to run until it is upgraded. */
export function warningOfDrift(version: string, replicas: number): string | false {
  return (
    replicas > 1 &&
    isBefore(version, STEADY_REPLICAS) &&
    `The replicas of nats-server ${version} can come to differ after a node has crashed. Use ${STEADY_REPLICAS} or later.`
  );
}

/** 2.9.10 takes a message that fits a stream but for its subject, and drops the oldest for it, such as a revocation. */
export function checkKeepsFullStreams(bus: Bus): void {
  const { version = '0' } = bus.connection.info ?? {};
  if (!isBefore(version, '2.10.27')) return;
  throw new Misconfigured(
    `nats-server ${version} may drop old messages from a stream that is at its max_bytes. ` +
      "Use 2.10.27 or later with SESSIONLOG_NATS_MAX_BYTES, or with an account's max_bytes_required.",
  );
}

/** NATS does not tell this limit, and a service whose subscriptions it has refused would merely hear nothing. */
export async function checkSubscriptions(bus: Bus): Promise<void> {
  const [subject, before] = [createInbox(), bus.uplink.protocolErrors];
  const probes = Array.from({ length: NEEDED_SUBSCRIPTIONS - OWN_SUBSCRIPTIONS }, () =>
    bus.subscribe(subject, () => undefined),
  );
  await bus.connection.flush();
  for (const probe of probes) probe.unsubscribe();
  await bus.connection.flush();
  if (bus.uplink.protocolErrors === before) return;
  throw new Misconfigured(
    `NATS allows a connection too few subscriptions (max_subscriptions). sessionlog needs ${NEEDED_SUBSCRIPTIONS}, ` +
      'and two more for each session that is followed live.',
  );
}

function explain(error: Error): Error {
  if (!(error instanceof NatsError)) return error;
  if (hasCode(error, NO_JETSTREAM_FOR_ACCOUNT))
    return new Misconfigured("NATS's account has no JetStream. Enable it, or log in to the services' account.");
  if (error.code === String(ErrorCode.PermissionsViolation))
    return new Misconfigured(`${error.message}. The services' NATS user needs every subject of its account.`);
  // A server that is shutting down says the same, so this is waited out.
  if (error.code === String(ErrorCode.JetStreamNotEnabled)) return new Error('The server runs without JetStream.');
  return error;
}
