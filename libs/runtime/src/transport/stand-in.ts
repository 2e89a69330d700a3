import type { Bus, Subscription } from '#log';
import type { LinkWatch } from '#projections';

const ASK_EVERY_MS = 1000;

/**
 * Leaves a service's requests to its other copies while this one is cut off from Postgres and one of them is not.
 * When none reaches Postgres, all stay, since appends can go on without it.
 */
export class StandIn {
  private readonly subject: string;
  private readonly subscription: Subscription;
  private readonly timer = setInterval(() => void this.look(), ASK_EVERY_MS).unref();
  private serving = true;
  private stopped = false;

  constructor(
    service: string,
    private readonly bus: Bus,
    private readonly link: Pick<LinkWatch, 'reachable'>,
    private readonly onChange: (serving: boolean) => void,
  ) {
    this.subject = `sessionlog.internal.stand-in.${service}`;
    this.subscription = bus.subscribe(
      this.subject,
      (_, message) => link.reachable && this.serving && message.respond(),
    );
  }

  stop(): void {
    this.stopped = true;
    clearInterval(this.timer);
    this.subscription.unsubscribe();
  }

  private async look(): Promise<void> {
    const offer = () => this.bus.request(this.subject, '', { timeoutMs: ASK_EVERY_MS / 2 }).catch(() => null);
    const serving = this.link.reachable || !(await offer());
    if (this.stopped || serving === this.serving) return;
    this.serving = serving;
    this.onChange(serving);
  }
}
