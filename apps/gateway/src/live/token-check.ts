import type { Caller } from '#auth';
import type { HttpCall } from '../http/http-call';
import type { Services } from '../services';

/** For a key that an identity provider has withdrawn. Of all else that ends a token, the gateway hears. */
const CHECK_EVERY_MS = 10_000;

/** Keeps checking the token of one open stream. */
export class TokenCheck {
  private checking = false;
  private dueAtMs = 0;

  constructor(
    private readonly services: Services,
    private readonly call: HttpCall,
    private readonly caller: Caller,
    private readonly onFailure: (error: unknown) => void,
  ) {}

  tick(nowMs: number): void {
    if (this.checking || nowMs < this.dueAtMs) return;
    this.checking = true;
    this.dueAtMs = Math.min(nowMs + CHECK_EVERY_MS, this.caller.expiresAtMs);
    void this.services
      .identify(this.call)
      .catch((error: unknown) => this.fail(error))
      .finally(() => (this.checking = false));
  }

  /** Has the whole check done at the next tick. */
  checkNow(): void {
    this.dueAtMs = 0;
  }

  /** By itself, because the whole check may have to wait for the identity provider. */
  checkRevocation(): void {
    this.services.refuseRevoked(this.caller).catch((error: unknown) => this.fail(error));
  }

  private fail(error: unknown): void {
    this.checkNow();
    this.onFailure(error);
  }
}
