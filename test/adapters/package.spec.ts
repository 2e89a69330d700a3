import { spawnSync } from 'node:child_process';
import { copyFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { tempDir } from '../support';
import { runProgram } from './support/programs';

const exported = {
  langgraph: ['HistoryError', 'SessionlogSaver'],
  'claude-agent-sdk': ['HistoryError', 'SessionlogSessionStore'],
  'openai-agents': ['HistoryError', 'SessionlogSession'],
  'ai-sdk': [
    'ChatError',
    'ChatStoreTransport',
    'HistoryError',
    'SessionlogChatStore',
    'SessionlogChatTransport',
    'chatRef',
    'errorResponse',
    'recordUIMessageStream',
    'resumeUIMessageStream',
  ],
  mcp: ['HistoryError', 'SessionlogEventStore'],
  copilotkit: ['HistoryError', 'SessionlogAgentRunner'],
};

it('loads each adapter with import and with require', async () => {
  const loaded = await runProgram(
    'load-adapters.mjs',
    { COPILOTKIT_TELEMETRY_DISABLED: 'true' },
    ...Object.keys(exported),
  );
  expect(loaded).toEqual({ import: exported, require: exported });
});

it('carries types that the frameworks accept, for ESM and CommonJS', () => {
  const cwd = tempDir();
  symlinkSync(join(__dirname, 'node_modules'), join(cwd, 'node_modules'));
  const files = ['typed-usage', 'typed-copilotkit'].flatMap((name) => [`${name}.mts`, `${name}.cts`]);
  for (const file of files)
    copyFileSync(join(__dirname, 'programs', file.replace(/\.[mc]ts$/, '.ts')), join(cwd, file));

  const flags = ['--noEmit', '--strict', '--skipLibCheck', '--module', 'node20'];
  const tsc = spawnSync(process.execPath, [require.resolve('typescript/bin/tsc'), ...flags, ...files], { cwd });
  expect({ status: tsc.status, errors: tsc.stdout.toString() }).toEqual({ status: 0, errors: '' });
});

it('has every framework as an optional peer', () => {
  const { dependencies, peerDependencies, peerDependenciesMeta } = jest.requireActual(
    '@sessionlog/client/package.json',
  );
  const frameworks = [
    '@ag-ui/client',
    '@anthropic-ai/claude-agent-sdk',
    '@copilotkit/runtime',
    '@langchain/langgraph-checkpoint',
    '@modelcontextprotocol/sdk',
    '@openai/agents-core',
    'ai',
    'rxjs',
  ];
  for (const name of frameworks) {
    expect([dependencies[name], peerDependencies[name], peerDependenciesMeta[name]]).toEqual([
      undefined,
      expect.any(String),
      { optional: true },
    ]);
  }
});
