import type { Keyring } from '#auth';
import type { Platform } from '#runtime';

/** Tells when a token that was good may no longer be, so that idle streams need not each keep asking. */
export class TrustWatch {
  private keyring: Keyring | undefined;
  private revocations: number | undefined;
  private looking = false;

  constructor(
    private readonly platform: Platform,
    private readonly on: { newKeys(): void; revocation(): void; outage(): void },
  ) {}

  look(): void {
    const keyring = this.platform.keyring();
    if (keyring !== this.keyring) this.on.newKeys();
    this.keyring = keyring;

    if (this.looking) return;
    this.looking = true;
    void this.platform.authenticator.revocations
      .edition()
      .then(
        (edition) => {
          if (edition !== this.revocations) this.on.revocation();
          this.revocations = edition;
        },
        () => this.on.outage(),
      )
      .finally(() => (this.looking = false));
  }
}
