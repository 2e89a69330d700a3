import { INCIDENT } from './honest-history';
import { assistant, deltas, toolUse, user } from './lines';
import { refusalOf, type Narrator } from './narrator';
import type { Stage } from './stage';

export async function writerFence(stage: Stage, narrator: Narrator): Promise<void> {
  narrator.begin('A run that was taken over cannot write');
  const { principal, ref } = INCIDENT;
  const agent = await stage.clientFor(principal);

  const { lease } = await agent.acquireLease(ref, { holder: 'runner-a' });
  // Without the lease, as a runner's own tools and hooks write.
  await agent.append(
    ref,
    toolUse(
      'I will compare the deploy with the one before.',
      'diff_deploys',
      { service: 'checkout' },
      'pool.max: 40 -> 4',
    ),
  );
  const goesOn = await refusalOf(
    agent.append(ref, deltas('The deploy cut the database pool from 40 to 4. I will roll back the whole'), { lease }),
  );
  narrator.check("A runner's own tool entries, written without its lease, do not stop it", goesOn, undefined);

  const interrupted = await agent.append(ref, user('Wait, do not roll back. Just restore the pool size.'));
  narrator.tell('The user spoke up in the middle of the answer.');
  const refused = await refusalOf(agent.append(ref, deltas('release now.'), { lease }));
  narrator.check(
    "The runner's next write is SESSION_TAKEN_OVER, for the reason user_turn",
    refused?.code === 'SESSION_TAKEN_OVER' ? refused.reason : refused,
    'user_turn',
  );
  narrator.check('Nothing of that write was stored', (await agent.getSession(ref)).last_seq, interrupted.last_seq);

  await agent.withLease(ref, { holder: 'runner-b' }, (run) =>
    run.append([
      ...toolUse(
        'Understood. I will change only that setting.',
        'set_config',
        { 'pool.max': 40 },
        'Applied to 6 of 6 instances',
      ),
      assistant('The pool is back at 40, and p99 has dropped from 1.9 s to 230 ms. The release stays in place.'),
    ]),
  );
  const { leases } = await agent.listLeases(ref);
  narrator.check(
    'The lease history tells why each run ended',
    leases.map(({ holder, reason }) => [holder, reason]),
    [
      ['runner-b', 'released'],
      ['runner-a', 'user_turn'],
    ],
  );
}
