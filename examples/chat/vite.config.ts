import { defineConfig } from 'vite';

export default defineConfig(({ isSsrBuild }) => ({
  // The SDK is a link into this repository, and must find the `ai` of this folder.
  resolve: { dedupe: ['ai'] },
  build: {
    outDir: isSsrBuild ? 'dist/server' : 'dist/web',
    chunkSizeWarningLimit: 1_000,
    rolldownOptions: { checks: { moduleLevelDirective: false } },
  },
}));
