import { DurableStreamTestServer, FileBackedStreamStore } from '@durable-streams/server';

const server = new DurableStreamTestServer({ port: 0, host: '127.0.0.1' });
// The store that `dataDir` would give, with room for every stream. With its default of 100 open files it closes one
// that is being written, and that append fails.
server.store = new FileBackedStreamStore({ dataDir: process.argv[2], maxFileHandles: 1000 });
console.log(`listening at ${await server.start()}`);
