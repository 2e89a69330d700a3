/** From the top. A library imports only those after it. */
const LAYERS =
  'live runtime recovery blobs projections wire log governance contracts auth broker json domain shares'.split(' ');

const anyOf = (libraries) => `^libs/(${libraries.join('|')})/`;

module.exports = {
  forbidden: [
    ...LAYERS.map((library, index) => ({
      name: `${library}-imports-only-libraries-below-it`,
      severity: 'error',
      from: { path: anyOf([library]), pathNot: '\\.spec\\.ts$' },
      to: { path: '^libs/', pathNot: anyOf(LAYERS.slice(index)) },
    })),
    {
      name: 'contracts-know-nothing-of-storage',
      severity: 'error',
      from: { path: anyOf(['contracts']) },
      to: { path: [anyOf(['broker']), 'node_modules/(@types/)?(pg|typeorm)/'] },
    },
    { name: 'no-cycles', severity: 'error', from: {}, to: { circular: true } },
    { name: 'libraries-never-import-apps', severity: 'error', from: { path: '^libs/' }, to: { path: '^apps/' } },
    {
      name: 'only-the-cli-starts-other-apps',
      severity: 'error',
      from: { path: '^apps/([^/]+)/', pathNot: '^apps/cli/' },
      to: { path: '^apps/', pathNot: '^apps/$1/' },
    },
    {
      name: 'enter-a-library-through-its-index',
      severity: 'error',
      from: { path: '^((?:apps|libs)/[^/]+)/' },
      to: { path: '^libs/', pathNot: ['^$1/', '^libs/[^/]+/src/index\\.ts$'] },
    },
    {
      name: 'the-domain-is-pure',
      severity: 'error',
      from: { path: '^libs/domain/', pathNot: '\\.spec\\.ts$' },
      to: { pathNot: ['^libs/domain/', '^(node:)?crypto$', 'node_modules/(@types/)?(luxon|lru-cache)/'] },
    },
    {
      name: 'the-sdk-needs-no-server-code',
      severity: 'error',
      from: { path: anyOf(['client']), pathNot: '\\.spec\\.ts$' },
      to: { path: '^libs/', pathNot: anyOf(['client']) },
    },
    {
      name: 'the-transcript-formats-know-only-the-rules',
      severity: 'error',
      from: { path: anyOf(['transcripts']), pathNot: '\\.spec\\.ts$' },
      to: { path: '^libs/', pathNot: anyOf(['transcripts', 'domain']) },
    },
    {
      name: 'only-broker-and-runtime-use-nats',
      severity: 'error',
      from: { pathNot: ['^libs/(broker|runtime|client)/', '\\.spec\\.ts$'] },
      to: { path: 'node_modules/nats/' },
    },
    {
      name: 'the-gateway-has-no-database',
      severity: 'error',
      from: { path: '^apps/gateway/' },
      to: { path: [anyOf(['projections', 'blobs', 'recovery']), 'node_modules/(pg|typeorm)/'] },
    },
  ],
  options: {
    doNotFollow: { path: 'node_modules' },
    exclude: { path: '^(apps|libs)/[^/]+/(dist|node_modules)/' },
    tsConfig: { fileName: 'tsconfig.json' },
    tsPreCompilationDeps: true,
    enhancedResolveOptions: { exportsFields: ['exports'], conditionNames: ['require', 'import', 'node', 'default'] },
  },
};
