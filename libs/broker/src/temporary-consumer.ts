import { AckPolicy, nanos } from 'nats';

/** NATS drops it if its process goes away. */
export const TEMPORARY_CONSUMER = {
  ack_policy: AckPolicy.None,
  inactive_threshold: nanos(30_000),
  mem_storage: true,
  num_replicas: 1,
};
