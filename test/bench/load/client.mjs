import { Client, Pool } from 'undici';

const IGNORE = () => true;

/** Keep-alive connections to one system. Any answer but a success fails the benchmark. */
export class LoadClient {
  constructor(url) {
    this.url = url;
    this.pool = new Pool(url, { connections: 128 });
    this.streams = [];
  }

  send(request) {
    return new Promise((resolve, reject) => {
      const chunks = [];
      const body = () => Buffer.concat(chunks).toString();
      let status;
      this.pool.dispatch(request, {
        onConnect: IGNORE,
        onHeaders: (code) => ((status = code), true),
        onData: (chunk) => (chunks.push(chunk), true),
        onError: reject,
        onComplete: () =>
          status < 300
            ? resolve({ chunks, body })
            : reject(new Error(`${request.method} ${request.path}: ${status} ${body()}`)),
      });
    });
  }

  async json(request) {
    return JSON.parse((await this.send(request)).body() || 'null');
  }

  /** Resolves once the stream has said something, which every system does when it has caught up. */
  follow(request, onChunk) {
    const connection = new Client(this.url, { bodyTimeout: 0 });
    this.streams.push(connection);
    return new Promise((resolve, reject) => {
      connection.dispatch(request, {
        onConnect: IGNORE,
        onHeaders: (status) => status === 200 || reject(new Error(`GET ${request.path}: ${status}`)),
        onData: (chunk) => (resolve(), onChunk(chunk), true),
        onError: reject,
        onComplete: IGNORE,
      });
    });
  }

  async close() {
    await Promise.all([this.pool, ...this.streams].map((dispatcher) => dispatcher.destroy()));
  }
}
