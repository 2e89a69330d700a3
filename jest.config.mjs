const shared = {
  testEnvironment: 'node',
  transform: { '\\.ts$': '@swc/jest' },
  moduleNameMapper: {
    '^#(auth|client|contracts|domain|log|projections|runtime|transcripts)$': '<rootDir>/libs/$1/src/index.ts',
  },
  modulePathIgnorePatterns: ['<rootDir>/dist'],
};

export default {
  testTimeout: 60_000,
  projects: [{ ...shared, displayName: 'unit', testMatch: ['<rootDir>/{apps,libs}/**/*.spec.ts'] }],
};
