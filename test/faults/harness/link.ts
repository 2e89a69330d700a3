import { once } from 'node:events';
import { connect, createServer, type Server, type Socket } from 'node:net';
import { freePort } from '../../support';

/** A TCP proxy on loopback. While it is silent it passes on nothing, not even that a side has hung up. */
export class Link {
  url: string;
  /** For each direction of each connection. */
  bytesPerMs = Infinity;
  private readonly servers: Server[] = [];
  private readonly sockets = new Set<Socket>();
  private heldBack: (() => void)[] | null = null;

  /** `urls` is one or several, with commas. */
  static async to(urls: string): Promise<Link> {
    const link = new Link();
    const proxied = [];
    for (const url of urls.split(',').map((text) => new URL(text))) {
      const target = Number(url.port);
      const server = createServer({ allowHalfOpen: true, noDelay: true }, (socket) => link.join(socket, target));
      url.port = String(await freePort());
      await once(server.listen(Number(url.port), '127.0.0.1'), 'listening');
      link.servers.push(server);
      proxied.push(url.href);
    }
    return Object.assign(link, { url: proxied.join() });
  }

  silence(): void {
    this.heldBack ??= [];
  }

  /** What was sent meanwhile arrives late. */
  restore(): void {
    const steps = this.heldBack ?? [];
    this.heldBack = null;
    for (const step of steps) step();
  }

  close(): void {
    for (const server of this.servers) server.close();
    for (const socket of this.sockets) socket.destroy();
  }

  private join(near: Socket, port: number): void {
    const far = connect({ port, host: '127.0.0.1', allowHalfOpen: true, noDelay: true });
    const pass = (step: () => void) => (this.heldBack ? this.heldBack.push(step) : step());
    for (const [from, to] of [
      [near, far],
      [far, near],
    ]) {
      this.sockets.add(from);
      from.on('data', (bytes) => {
        pass(() => to.write(bytes));
        const takesMs = bytes.length / this.bytesPerMs;
        if (takesMs >= 1) setTimeout(from.pause().resume.bind(from), takesMs);
      });
      from.on('end', () => pass(() => to.end()));
      from.on('error', () => undefined);
      from.on('close', () => (this.sockets.delete(from), pass(() => to.destroySoon())));
    }
  }
}
