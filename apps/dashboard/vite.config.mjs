import { join } from 'node:path';
import { defineConfig } from 'vite';

export default defineConfig({
  root: import.meta.dirname,
  base: '/admin/',
  resolve: { alias: { '#client': join(import.meta.dirname, '../../libs/client/src/index.ts') } },
  build: {
    rolldownOptions: {
      // The libraries mark their modules "use client", which means nothing without server rendering.
      onLog: (level, log, report) => log.code === 'MODULE_LEVEL_DIRECTIVE' || report(level, log),
      output: { codeSplitting: { groups: [{ name: 'libraries', test: /node_modules/ }] } },
    },
  },
  server: { proxy: { '/v1': process.env.SESSIONLOG_URL ?? 'http://127.0.0.1:7400' } },
});
