import { Injectable } from '@nestjs/common';
import { type Keyring, Keys } from '#auth';
import { Revocations } from '#governance';

/** Tells when a token that was good may no longer be, so that idle streams need not each keep asking. */
@Injectable()
export class TrustWatch {
  private keyring: Keyring | undefined;
  private revision: number | undefined;
  private looking = false;

  constructor(
    private readonly keys: Keys,
    private readonly revocations: Revocations,
  ) {}

  look(on: { newKeys(): void; revocation(): void; outage(): void }): void {
    const keyring = this.keys.current();
    if (keyring !== this.keyring) on.newKeys();
    this.keyring = keyring;

    if (this.looking) return;
    this.looking = true;
    void this.revocations
      .revision()
      .then(
        (revision) => {
          if (revision !== this.revision) on.revocation();
          this.revision = revision;
        },
        () => on.outage(),
      )
      .finally(() => (this.looking = false));
  }
}
