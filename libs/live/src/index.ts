export * from './frames';
export { LiveStreams } from './live-streams';
export * from './live.module';
export * from './outlet';
