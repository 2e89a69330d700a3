import { Authenticator } from '#runtime';
import type { StreamRequest } from './stream-pages';

/** For a key that an identity provider has withdrawn. Of all else that ends such a token, the process hears. */
const CHECK_EVERY_MS = 10_000;
/** For a policy that suspends shares. */
const CHECK_SHARE_EVERY_MS = 1000;

/** Keeps checking the token of one open stream. */
export class TokenCheck {
  private checking = false;
  private dueAtMs = 0;

  constructor(
    private readonly authenticator: Authenticator,
    private readonly request: StreamRequest,
    private readonly onFailure: (error: unknown) => void,
  ) {}

  tick(nowMs: number): void {
    if (this.checking || nowMs < this.dueAtMs) return;
    this.checking = true;
    const { caller, token } = this.request;
    const pauseMs = caller.readGrant?.share ? CHECK_SHARE_EVERY_MS : CHECK_EVERY_MS;
    this.dueAtMs = Math.min(nowMs + pauseMs, caller.expiresAtMs);
    void this.authenticator
      .identify(token)
      .catch((error: unknown) => this.fail(error))
      .finally(() => (this.checking = false));
  }

  /** Has the whole check done at the next tick. */
  checkNow(): void {
    this.dueAtMs = 0;
  }

  /** By itself, because the whole check may have to wait for the identity provider. */
  checkRevocation(): void {
    this.authenticator.refuseRevoked(this.request.caller).catch((error: unknown) => this.fail(error));
  }

  private fail(error: unknown): void {
    this.checkNow();
    this.onFailure(error);
  }
}
