import type { SessionlogClient } from '#client';
import { setTimeout as sleep } from 'node:timers/promises';
import { assistant, toolUse, user } from './lines';
import { refusalOf, type Narrator } from './narrator';
import type { Stage } from './stage';

const SHORT_WINDOW_MS = 1_000;
const USUAL_WINDOW_DAYS = 30;
const SWEEP_WAIT_MS = 300_000;
const SLOWEST_POLL_MS = 3_000;

/** The session that the writer fence's scene goes on with. */
export const INCIDENT = { principal: 'ops-agent', ref: 'incident/checkout-latency' };
const DISPUTE = { principal: 'customer-2207', ref: 'billing-dispute' };

const EARLY_TURNS = [
  user('Watch checkout latency during the release, and tell me if it moves.'),
  ...toolUse(
    'I will take a baseline first.',
    'query_metrics',
    { metric: 'checkout_p99_ms', range: '24h' },
    'p99 210 ms',
  ),
  assistant('The baseline is 210 ms at p99. I will speak up if it passes 400 ms.'),
];

/** Events carry the server's time, so the only way to have old ones is to shorten the window until a sweep has run. */
async function ageEverything({ admin }: SessionlogClient, reader: SessionlogClient) {
  const deadlineMs = Date.now() + SWEEP_WAIT_MS;
  await sleep(SHORT_WINDOW_MS);
  await admin.putPolicy({ retention: { message_ttl_days: SHORT_WINDOW_MS / 86_400_000, prune_grace_hours: 0 } });
  try {
    // The server's clock, not this machine's, says which sweeps came after the change.
    let shortenedMs: number | undefined;
    for (let pauseMs = 250; Date.now() < deadlineMs; pauseMs = Math.min(2 * pauseMs, SLOWEST_POLL_MS)) {
      await sleep(pauseMs);
      const { retention } = await reader.getSession(INCIDENT.ref);
      if (retention.source !== 'tenant_override' || !retention.retained_since) continue;
      shortenedMs ??= Date.parse(retention.retained_since) + SHORT_WINDOW_MS;
      await admin.sweep();
      const sweep = (await admin.stats()).last_sweep;
      if (sweep && (sweep.events_pruned > 0 || Date.parse(sweep.started_at) > shortenedMs)) return;
    }
    throw new Error('No sweep ran in five minutes. Is the retention service up?');
  } finally {
    await admin.putPolicy({ retention: { message_ttl_days: USUAL_WINDOW_DAYS } });
  }
}

export async function honestHistory(stage: Stage, narrator: Narrator): Promise<void> {
  narrator.begin('History says what is missing');
  const agent = await stage.clientFor(INCIDENT.principal);
  const customer = await stage.clientFor(DISPUTE.principal);

  await customer.append(
    DISPUTE.ref,
    [
      user('I was charged twice for the March invoice.'),
      ...toolUse(
        'Let me look at the payments.',
        'list_charges',
        { invoice: 'INV-0318' },
        '2 charges of 49.00 EUR, 4 s apart',
      ),
      assistant('You are right: there are two charges. I have passed this to the billing team for a refund.'),
    ],
    { create: { labels: { app: 'support', channel: 'web' } } },
  );
  await stage.admin.admin.placeHold(DISPUTE.ref, {
    principal: DISPUTE.principal,
    reason: 'Chargeback on invoice INV-0318',
  });
  await agent.append(
    'nightly-report',
    [user('Summarise last night’s alerts.'), assistant('Two alerts fired, and both cleared within five minutes.')],
    { create: { labels: { app: 'cron' } } },
  );
  await agent.append(INCIDENT.ref, EARLY_TURNS, {
    // Sweeps look in the projection.
    durability: 'projected',
    create: { labels: { app: 'on-call', env: 'production' } },
  });

  narrator.tell('Wrote three sessions, and put one on legal hold.');
  narrator.tell('Shortening the window to one second, and sweeping...');
  await ageEverything(stage.admin, agent);
  await agent.append(INCIDENT.ref, user('Checkout feels slow since the 14:10 deploy. What changed?'));

  const partial = await agent.history(INCIDENT.ref);
  const lost = { from_seq: 1, to_seq: EARLY_TURNS.length };
  narrator.check(
    `A session that went on is "partial", and names events 1 to ${lost.to_seq} as missing`,
    [partial.availability, partial.missing],
    ['partial', lost],
  );
  const resumed = await refusalOf(agent.read(INCIDENT.ref, { from_seq: 2 }));
  narrator.check('Resuming inside the gap is DATA_LOSS, not a silent skip', resumed?.code, 'DATA_LOSS');
  const [gone, never] = await Promise.all([agent.history('nightly-report'), agent.history('never-written')]);
  narrator.check(
    'One that lost everything is "aged_out"; one that never existed is "unknown"',
    [gone.availability, never.availability],
    ['aged_out', 'unknown'],
  );
  const held = await customer.history(DISPUTE.ref);
  const erasure = await refusalOf(customer.erase(DISPUTE.ref));
  narrator.check(
    'The held one is still "retained", and erasing it is ON_HOLD',
    [held.availability, erasure?.code],
    ['retained', 'ON_HOLD'],
  );
}
