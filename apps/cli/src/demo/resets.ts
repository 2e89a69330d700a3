import { SessionlogClient, type NatsRequester } from '#client';
import { ClientNats } from '@nestjs/microservices';
import { assistant, toolUse, user } from './lines';
import { refusalOf, type Narrator } from './narrator';
import type { Stage } from './stage';

const PRINCIPAL = 'coding-agent';
const REF = 'repo/storefront';
const PROVIDER = 'model-provider';
const PROVIDER_SESSION = 'provider-session-7f3a9c';

/** Bindings have no HTTP route, so this part calls as an internal service would. */
async function checkBinding(stage: Stage, agent: SessionlogClient, narrator: Narrator) {
  const { servers, user: caller, pass, inboxPrefix } = stage.nats ?? {};
  if (!caller || !pass || !inboxPrefix)
    return narrator.skip('Bindings were not checked: they are reachable only as a NATS caller.');
  const proxy = new ClientNats({ servers, user: caller, pass, inboxPrefix });
  try {
    const nats = (await proxy.connect()) as NatsRequester;
    const service = new SessionlogClient({ nats, token: await stage.tokenFor(PRINCIPAL, ['bindings']) });
    await service.putBinding(REF, PROVIDER, { provider_session_id: PROVIDER_SESSION, auth_epoch: '1' });
    narrator.check(
      "A service gets the provider's session back over NATS, but not once its credentials have changed",
      await Promise.all(['1', '2'].map((auth_epoch) => service.resolveBinding(REF, PROVIDER, { auth_epoch }))),
      [
        { decision: 'reuse', provider_session_id: PROVIDER_SESSION, drift: [] },
        { decision: 'invalid', reason: 'auth_epoch' },
      ],
    );
  } finally {
    await proxy.close();
  }
  const answers = await Promise.all([agent.getSession(REF), agent.read(REF), stage.admin.admin.listSessions()]);
  narrator.check(
    'The view, the events and the admin list show nothing of it',
    JSON.stringify(answers).includes(PROVIDER_SESSION),
    false,
  );
}

export async function resets(stage: Stage, narrator: Narrator): Promise<void> {
  narrator.begin('Sessions reset, and provider bindings stay on the server');
  const agent = await stage.clientFor(PRINCIPAL);
  const earlier = [
    user('The cart test fails on the main branch. Can you fix it?'),
    ...toolUse(
      'I will run it first.',
      'bash',
      { command: 'npm test -- cart' },
      'FAIL cart.spec.ts\n  expected 19.99, received 19.990000000000002',
    ),
    ...toolUse(
      'The total is summed in floating point. I will sum in cents.',
      'edit',
      { path: 'src/cart.ts' },
      '1 file changed',
    ),
    assistant('Fixed: the cart now adds whole cents, and formats the total at the end.'),
  ];
  const first = await agent.append(REF, earlier, { create: { labels: { app: 'cli' } } });
  await checkBinding(stage, agent, narrator);
  narrator.check(
    'The session has a deadline for its next daily reset',
    typeof (await agent.getSession(REF)).expires_at,
    'string',
  );

  const { token } = await agent.createReadToken(REF);
  const reader = new SessionlogClient({ url: stage.url, token });
  await reader.read(REF);
  await agent.reset(REF);
  const later = [
    user('New task: add a gift-wrap option.'),
    assistant('Should it be for each item, or for the whole order?'),
  ];
  const second = await agent.append(REF, later);

  narrator.tell('Reset the session by hand, and started a new task.');
  narrator.check(
    'The new generation has a new session_id',
    [second.generation, second.session_id === first.session_id],
    [first.generation + 1, false],
  );
  narrator.check(
    'A read token from before the reset is PERMISSION_DENIED',
    (await refusalOf(reader.read(REF)))?.code,
    'PERMISSION_DENIED',
  );
  const [current, history] = await Promise.all([agent.read(REF), agent.history(REF)]);
  narrator.check(
    'The agent resumes with the new task alone, and history still has both',
    [current.events.length, history.messages.length],
    [later.length, earlier.length + later.length],
  );
}
