module.exports = {
  forbidden: [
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
      name: 'shares-know-nothing-of-sessions',
      severity: 'error',
      from: { path: '^libs/shares/' },
      to: { path: '^libs/', pathNot: '^libs/shares/' },
    },
    {
      name: 'the-sdk-needs-no-server-code',
      severity: 'error',
      from: { path: '^libs/client/', pathNot: '\\.spec\\.ts$' },
      to: { path: '^libs/', pathNot: '^libs/client/' },
    },
    {
      name: 'nats-stays-behind-log-and-runtime',
      severity: 'error',
      from: { pathNot: ['^libs/(log|runtime|client)/', '\\.spec\\.ts$'] },
      to: { path: 'node_modules/nats/' },
    },
    {
      name: 'the-gateway-has-no-database',
      severity: 'error',
      from: { path: '^apps/gateway/' },
      to: { path: ['^libs/projections/', 'node_modules/(pg|typeorm)/'] },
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
