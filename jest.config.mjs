import { readdirSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';

const shared = {
  testEnvironment: 'node',
  transform: { '\\.[jt]s$': '@swc/jest' },
  // Node can require these ES modules, and jest cannot.
  transformIgnorePatterns: ['/node_modules/(?!(p-map|p-limit|p-retry|is-network-error|yocto-queue)/)', '/dist/'],
  moduleNameMapper: {
    [`^#(${readdirSync(join(import.meta.dirname, 'libs')).join('|')})$`]: '<rootDir>/libs/$1/src/index.ts',
  },
  modulePathIgnorePatterns: ['<rootDir>/dist'],
};

export default {
  testTimeout: 60_000,
  // Most of the time a test waits for its servers, so two cores have room for two.
  // With four, the services of the fault tests can be starved past their deadlines.
  maxWorkers: Math.max(2, availableParallelism() - 1),
  projects: [
    { ...shared, displayName: 'unit', testMatch: ['<rootDir>/{apps,libs}/**/*.spec.ts'] },
    {
      ...shared,
      displayName: 'e2e',
      testMatch: ['<rootDir>/test/{e2e,faults,fixtures,simulation}/**/*.spec.ts'],
      globalSetup: '<rootDir>/test/support/global-setup.ts',
      globalTeardown: '<rootDir>/test/support/global-teardown.ts',
    },
  ],
};
