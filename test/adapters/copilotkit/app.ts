import { fork } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { join } from 'node:path';
import { HttpAgent, runHttpRequest, transformHttpEventStream } from '@ag-ui/client';
import { eventually } from '../../support';
import { newClient } from '../support/tenant';

export async function startServer() {
  const env = { COPILOTKIT_TELEMETRY_DISABLED: 'true', DO_NOT_TRACK: '1' };
  // The runtime logs each failure that the tests provoke, so its output is shown only if it dies.
  const child = fork(join(__dirname, 'server.mjs'), { env, execArgv: [], stdio: ['ignore', 'ignore', 'pipe', 'ipc'] });
  let log = '';
  child.stderr.on('data', (text) => (log += text));
  child.on('exit', (code) => code && console.error(log));
  const [port] = await once(child, 'message');
  return { url: `http://127.0.0.1:${port}`, kill: () => child.kill('SIGKILL') };
}

/** A browser tab. AG-UI's client checks each stream against the protocol, and rejects one that breaks it. */
class Tab extends HttpAgent {
  events = [];

  constructor(copy, threadId, user) {
    super({ url: `${copy.url}/agent/default/run`, threadId, headers: { 'x-user': user } });
    this.subscribe({ onEvent: ({ event }) => void this.events.push(event) });
  }

  connect(input) {
    const url = this.url.replace(/run$/, 'connect');
    return transformHttpEventStream(runHttpRequest(() => fetch(url, this.requestInit(input))));
  }

  async open() {
    this.events = [];
    await this.connectAgent();
    return this;
  }

  async play(script = [], { runId, resume, ...props } = {}) {
    this.events = [];
    await this.runAgent({ runId, resume, forwardedProps: { script, ...props } });
    return this;
  }

  ask(content, script, options) {
    this.addMessage({ id: randomUUID(), role: 'user', content });
    return this.play(script, options);
  }

  async stop(runId) {
    const url = this.url.replace(/run$/, `stop/${encodeURIComponent(this.threadId)}`);
    const response = await fetch(url, { method: 'POST', headers: this.headers, body: JSON.stringify({ runId }) });
    return response.ok ? (await response.json()).stopped : response.status;
  }

  shows(text) {
    return eventually(() => this.texts.includes(text));
  }

  get texts() {
    return this.messages.map(({ content }) => content);
  }

  get last() {
    return this.events.at(-1);
  }

  /** What the agent was given, after the step `show input`. */
  get agentInput() {
    return this.events.find(({ name }) => name === 'input').value;
  }
}

/** An application in a new tenant, on each of the servers. `log` is a client for the sessions of Alice. */
export async function newApp(servers, settings = {}) {
  const { tenant, client, connect, env } = await newClient();
  const threadId = randomUUID();
  async function copyOn(server, own = settings) {
    const url = `${server.url}/${tenant}`;
    async function call(name, argument) {
      const response = await fetch(`${url}/control/${name}`, { method: 'POST', body: JSON.stringify({ argument }) });
      const { result, error } = await response.json();
      if (error) throw new Error(error);
      return result;
    }
    await call('configure', { url: env.SESSIONLOG_URL, token: env.SESSIONLOG_TOKEN, ...own });
    return {
      call,
      tab: (user = 'alice', id = threadId) => new Tab({ url }, id, user),
      goOn: (gate = threadId) => call('open', gate),
      reaches: (gate = threadId) => eventually(async () => (await call('waiting', gate)) > 0),
      isRunning: (ownerId = 'alice') => call('isRunning', { threadId, ownerId }),
    };
  }
  const [one, two] = await Promise.all(servers.map((server) => copyOn(server)));
  const log = connect({ principal: 'alice' });
  return { one, two, copyOn, client, connect, log, threadId, ref: `copilotkit/user/${threadId}` };
}

/** An assistant's message, in these pieces. `wait` is a step between two of them. */
export const say = (messageId, ...pieces) => [
  { type: 'TEXT_MESSAGE_START', messageId, role: 'assistant' },
  ...pieces.map((delta) => (delta === 'wait' ? delta : { type: 'TEXT_MESSAGE_CONTENT', messageId, delta })),
  { type: 'TEXT_MESSAGE_END', messageId },
];

export const think = (messageId, delta) => [
  { type: 'REASONING_MESSAGE_START', messageId, role: 'reasoning' },
  { type: 'REASONING_MESSAGE_CONTENT', messageId, delta },
  { type: 'REASONING_MESSAGE_END', messageId },
];

export const callTool = (parentMessageId, toolCallId, ...pieces) => [
  { type: 'TOOL_CALL_START', toolCallId, toolCallName: 'look_up', parentMessageId },
  ...pieces.map((delta) => ({ type: 'TOOL_CALL_ARGS', toolCallId, delta })),
  { type: 'TOOL_CALL_END', toolCallId },
];

export const result = (toolCallId, content) => ({
  type: 'TOOL_CALL_RESULT',
  messageId: `result of ${toolCallId}`,
  toolCallId,
  content,
});

export const setState = (snapshot) => ({ type: 'STATE_SNAPSHOT', snapshot });

/** Two copies of the server, for all tests of a spec. */
export function twoServers() {
  const servers = [];
  beforeAll(async () => void servers.push(...(await Promise.all([startServer(), startServer()]))));
  afterAll(() => servers.forEach((server) => server.kill()));
  return servers;
}
