import root from '../../jest.config.mjs';

const e2e = root.projects.find(({ displayName }) => displayName === 'e2e');

export default {
  ...e2e,
  displayName: 'adapters',
  rootDir: '../..',
  testTimeout: 180_000,
  testMatch: ['<rootDir>/test/adapters/*.spec.ts'],
  testPathIgnorePatterns: [],
  globalSetup: '<rootDir>/test/adapters/support/global-setup.ts',
  // The Claude Agent SDK is ESM only, which jest cannot require.
  transform: { ...e2e.transform, '\\.mjs$': '@swc/jest' },
  transformIgnorePatterns: e2e.transformIgnorePatterns.map((pattern) =>
    pattern.replace('(?!(', '(?!(@anthropic-ai/claude-agent-sdk|'),
  ),
};
