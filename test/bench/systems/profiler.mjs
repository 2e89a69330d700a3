// Loaded into the services by `--profile`. It profiles from one message of the benchmark's to the next.
import { Session } from 'node:inspector/promises';

const session = new Session();
session.connect();
await session.post('Profiler.enable');
process.on('message', async (verb) => process.send((await session.post(`Profiler.${verb}`)) ?? {}));
process.channel.unref();
