export { CLI, runCli, startCli, type CliOptions, type CliProcess } from './cli';
export { eventually } from './eventually';
export { newTenant, tempDir } from './scratch';
export { clusterServerPath, freePort, natsServerPath, startPostgres } from './servers';
export { sharedStack, startStack, type PrivateStack, type Stack } from './stack';
