import { randomUUID } from 'node:crypto';
import type { Bus, Logger, Membership, Message, Subscription } from '#broker';
import type { Witness } from '#log';

const ASK_EVERY_MS = 1000;
const SILENT_COPY_MS = 5 * ASK_EVERY_MS;

/**
 * One service's subscriptions. It leaves the requests to its other copies while this one is cut off from Postgres and
 * one of them is not. When none reaches Postgres, all stay, since appends can go on without it. Copies that serve
 * tell each other so, because only one that is alone may keep its process's requests from NATS.
 */
export class QueueGroup {
  private readonly handlers = new Map<string, (message: Message) => Promise<void>>();
  private readonly listening: Membership[] = [];
  private readonly standInSubject: string;
  private readonly offers: Subscription;
  private readonly timer = setInterval(() => void this.look(), ASK_EVERY_MS).unref();
  private readonly id = randomUUID();
  private aloneFromMs = 0;
  private closed = false;

  constructor(
    private readonly service: string,
    private readonly bus: Bus,
    private readonly postgres: Witness,
    private readonly logger: Logger,
  ) {
    this.standInSubject = `sessionlog.internal.stand-in.${service}`;
    this.offers = bus.subscribe(this.standInSubject, (id, message) => {
      if (message.reply) return postgres.reachable && this.isServing && message.respond();
      if (id.toString() !== this.id) this.aloneFromMs = performance.now() + SILENT_COPY_MS;
    });
  }

  on(subject: string, handle: (message: Message) => Promise<void>): void {
    this.handlers.set(subject, handle);
  }

  join(): this {
    for (const [subject, handle] of this.handlers) {
      const take = (message: Message) =>
        void handle(message).catch((err: unknown) => this.logger.error({ subject, err }, 'A message was not answered'));
      this.listening.push(this.bus.serve(subject, this.service, take, () => performance.now() >= this.aloneFromMs));
    }
    this.bus.notify(this.standInSubject, this.id);
    return this;
  }

  close(): Promise<unknown> {
    this.closed = true;
    clearInterval(this.timer);
    this.offers.unsubscribe();
    return this.leave();
  }

  private get isServing(): boolean {
    return this.listening.length > 0;
  }

  private leave(): Promise<unknown> {
    return Promise.allSettled(this.listening.splice(0).map((subscription) => subscription.drain()));
  }

  private async look(): Promise<void> {
    if (this.isServing) this.bus.notify(this.standInSubject, this.id);
    const offer = () => this.bus.request(this.standInSubject, '', { timeoutMs: ASK_EVERY_MS / 2 }).catch(() => null);
    const isNeeded = this.postgres.reachable || !(await offer());
    if (this.closed || isNeeded === this.isServing) return;
    if (isNeeded) this.join();
    else await this.leave();
  }
}
