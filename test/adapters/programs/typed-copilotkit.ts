// Compiled like typed-usage.ts.
import { CopilotRuntime } from '@copilotkit/runtime/v2';
import { SessionlogClient } from '@sessionlog/client';
import { SessionlogAgentRunner } from '@sessionlog/client/copilotkit';

export async function serve(client: SessionlogClient): Promise<CopilotRuntime> {
  const runner = new SessionlogAgentRunner({ client, onConcurrentRun: 'supersede' });
  const { ref, principal } = runner.sessionOf({ threadId: 't', ownerId: 'alice' });
  await client.erase(ref, { principal });
  // @ts-expect-error A request names its thread.
  await runner.stop({});
  return new CopilotRuntime({ agents: {}, runner, identifyUser: () => ({ id: 'alice', name: 'Alice' }) });
}
