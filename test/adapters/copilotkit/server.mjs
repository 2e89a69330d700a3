// One copy of an application's server: CopilotKit's runtime with a scripted agent. It tells its parent its port, and
// ends with it. Each tenant has a runtime of its own, under `/<tenant>`.
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { AbstractAgent } from '@ag-ui/client';
import { CopilotRuntime } from '@copilotkit/runtime/v2';
import { createCopilotNodeListener } from '@copilotkit/runtime/v2/node';
import { SessionlogClient } from '@sessionlog/client';
import { SessionlogAgentRunner } from '@sessionlog/client/copilotkit';
import { EMPTY, from, lastValueFrom, toArray } from 'rxjs';

const gates = new Map();

function gate(name) {
  if (!gates.has(name)) {
    const made = { waiting: 0 };
    made.opened = new Promise((resolve) => (made.open = resolve));
    gates.set(name, made);
  }
  return gates.get(name);
}

function waitAt(name) {
  gate(name).waiting++;
  return gate(name).opened;
}

/** Plays `forwardedProps.script`: events, and the steps below. It does not heed an abort, but counts it. */
class ScriptedAgent extends AbstractAgent {
  run(input) {
    return input.forwardedProps.isSilent ? EMPTY : from(this.play(input));
  }

  async *play({ threadId, runId, messages, state, resume, forwardedProps: { script = [], outcome, isSlow } }) {
    if (isSlow) await waitAt(threadId);
    yield { type: 'RUN_STARTED', threadId, runId };
    for (const step of script) {
      if (step === 'wait') await waitAt(threadId);
      else if (step === 'fail') throw new Error('The model is down');
      else if (step === 'show input') yield { type: 'CUSTOM', name: 'input', value: { messages, state, resume } };
      else if (step === 'snapshot') yield { type: 'MESSAGES_SNAPSHOT', messages };
      else if (step === 'next run') {
        yield { type: 'RUN_FINISHED', threadId, runId };
        yield { type: 'RUN_STARTED', threadId, runId };
      } else yield step;
    }
    yield { type: 'RUN_FINISHED', threadId, runId, outcome };
  }

  abortRun() {
    void waitAt(`aborted ${this.threadId}`);
  }
}

function newTenant({ url, token, options, isAnonymous }) {
  const tenant = { faults: [], errors: [], streams: 0 };
  /** A fault lets `skip` of the requests that match through. It holds the others at a gate, or else refuses them. */
  async function faultyFetch(target, init) {
    const isStream = new Headers(init.headers).get('accept') === 'text/event-stream';
    const request = `${isStream ? 'FOLLOW' : init.method} ${decodeURIComponent(target)}`;
    const fault = tenant.faults.find(({ match }) => new RegExp(match).test(request));
    if (fault && fault.skip-- <= 0) await (fault.gate ? waitAt(fault.gate) : Promise.reject(new TypeError('No route')));
    if (isStream) {
      tenant.streams++;
      init.signal.addEventListener('abort', () => tenant.streams--);
    }
    return fetch(target, init);
  }
  const client = new SessionlogClient({ url, token, fetch: faultyFetch, retry: { minDelayMs: 5, maxDelayMs: 20 } });
  const onError = (error) => tenant.errors.push(error.code);
  tenant.runner = new SessionlogAgentRunner({ client, onError, ...options });
  const identifyUser = isAnonymous ? undefined : (request) => ({ id: request.headers.get('x-user') });
  const runtime = new CopilotRuntime({ agents: { default: new ScriptedAgent() }, runner: tenant.runner, identifyUser });
  return Object.assign(tenant, { listener: createCopilotNodeListener({ runtime }) });
}

const tenants = new Map();
const eventsOf = (stream) => lastValueFrom(stream.pipe(toArray())).catch(({ name, message }) => ({ name, message }));
const controls = {
  configure: (_, settings, name) => void tenants.set(name, newTenant(settings)),
  setFaults: (tenant, faults) => void (tenant.faults = faults.map((fault) => ({ skip: 0, ...fault }))),
  open: (_, name) => gate(name).open(),
  waiting: (_, name) => gate(name).waiting,
  status: ({ errors, streams }) => ({ errors, streams }),
  // The runner, as the server's own code calls it.
  isRunning: ({ runner }, request) => runner.isRunning(request),
  sessionOf: ({ runner }, request) => runner.sessionOf(request),
  connect: ({ runner }, request) => eventsOf(runner.connect(request)),
  run({ runner }, { messages = [], ...request }) {
    const agent = new ScriptedAgent({ threadId: request.threadId });
    return eventsOf(runner.run({ ...request, agent, input: { threadId: request.threadId, runId: 'r', messages } }));
  },
};

const server = createServer(async (request, response) => {
  const [, name, route, control] = request.url.split('/');
  if (route !== 'control') return tenants.get(name).listener(request, response);
  const { argument } = await json(request);
  try {
    response.end(JSON.stringify({ result: await controls[control](tenants.get(name), argument, name) }));
  } catch (error) {
    response.end(JSON.stringify({ error: error.message }));
  }
});
server.listen(0, '127.0.0.1', () => process.send(server.address().port));
process.on('disconnect', () => process.exit());
