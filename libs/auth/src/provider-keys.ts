import { once } from 'node:events';
import * as http from 'node:http';
import * as https from 'node:https';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { createLocalJWKSet, errors, type JSONWebKeySet, type JWSHeaderParameters, type KeyLike } from 'jose';
import { Outage, SECOND_MS } from '#domain';
import { parseJson } from '#json';
import type { OidcSettings } from './auth-settings';
import { BadToken } from './bad-token';

const FRESH_MS = 60_000;
const FETCH_TIMEOUT_MS = 5000;
/** Between two fetches. Anybody can send a token that names an unknown key. */
const SHORTEST_PAUSE_MS = 1000;
const LONGEST_PAUSE_MS = 30_000;
/** How long a token waits for a provider that has failed before, if the known keys can stand in. */
const PATIENCE_MS = 500;

type KeySet = ReturnType<typeof createLocalJWKSet>;

/**
 * The keys that an identity provider publishes. jose's own remote set drops its keys when a fetch fails, tries again
 * for every token, and waits for ever for a body that stalls.
 */
export class ProviderKeys {
  private known: { readonly keys: KeySet; readonly fetchedAtMs: number } | null = null;
  /** Since the last fetch that worked. */
  private failures = 0;
  private lastError: unknown;
  private nextFetchAtMs = -Infinity;
  private fetching: { readonly done: Promise<void>; readonly overdue: Promise<void> } | null = null;

  constructor(
    private readonly settings: Pick<OidcSettings, 'jwksUrl' | 'keepKeysSeconds'>,
    private readonly onFailure: (error: unknown) => void,
  ) {}

  /** Fetches now and every minute, so that a process which has had no token lately has keys when an outage begins. */
  keepFresh(until: AbortSignal): void {
    this.fetchIfDue();
    const timer = setInterval(() => this.fetchIfDue(), FRESH_MS).unref();
    until.addEventListener('abort', () => clearInterval(timer));
  }

  async keyFor(header: JWSHeaderParameters): Promise<KeyLike> {
    if (this.ageMs >= FRESH_MS) {
      const fetching = this.fetchIfDue();
      await (this.failures > 0 && this.isUsable ? fetching?.overdue : fetching?.done);
    }
    let key = await this.find(header);
    if (!key) {
      await this.fetchIfDue()?.done;
      key = await this.find(header);
    }
    if (key) return key;
    // The provider may have published it meanwhile, so the token is unknown, and not wrong.
    if (this.failures > 0) throw this.outage();
    throw new BadToken(
      'The token is not signed by a key that is known here.',
      `SESSIONLOG_JWKS_URL has no ${header.alg} key with the id ${JSON.stringify(header.kid)}.`,
    );
  }

  private get ageMs(): number {
    return performance.now() - (this.known?.fetchedAtMs ?? -Infinity);
  }

  private get isUsable(): boolean {
    return this.ageMs < this.settings.keepKeysSeconds * SECOND_MS;
  }

  private async find(header: JWSHeaderParameters): Promise<KeyLike | null> {
    if (!this.known || !this.isUsable) throw this.outage();
    return this.known.keys(header).catch((error: unknown) => {
      if (error instanceof errors.JWKSNoMatchingKey) return null;
      if (error instanceof errors.JWKSMultipleMatchingKeys) throw error;
      throw new Outage("The identity provider's key cannot be used.", error);
    });
  }

  private fetchIfDue() {
    if (!this.fetching && performance.now() >= this.nextFetchAtMs) {
      const done = this.fetch().finally(() => (this.fetching = null));
      this.fetching = { done, overdue: Promise.race([done, sleep(PATIENCE_MS, undefined, { ref: false })]) };
    }
    return this.fetching;
  }

  private async fetch(): Promise<void> {
    try {
      this.known = { keys: await download(new URL(this.settings.jwksUrl)), fetchedAtMs: performance.now() };
      this.failures = 0;
    } catch (error) {
      this.failures += 1;
      this.lastError = error;
      this.onFailure(error);
    }
    const pauseMs = Math.min(SHORTEST_PAUSE_MS * 2 ** Math.max(0, this.failures - 1), LONGEST_PAUSE_MS);
    this.nextFetchAtMs = performance.now() + pauseMs;
  }

  private outage(): Outage {
    return new Outage("The identity provider's keys cannot be fetched.", this.lastError);
  }
}

/** Not with `fetch`, which refuses a URL that has a password, and quotes it. */
async function download(url: URL): Promise<KeySet> {
  const options = { signal: AbortSignal.timeout(FETCH_TIMEOUT_MS), headers: { 'user-agent': 'sessionlog' } };
  const request = (url.protocol === 'https:' ? https : http).get(url, options);
  // Once the response has begun, reading it fails with the same error.
  request.on('error', () => undefined);
  const [response] = (await once(request, 'response')) as [http.IncomingMessage];
  const body = await text(response);
  if (response.statusCode !== 200) throw new Error(`It answered with the status ${response.statusCode}.`);
  return createLocalJWKSet(parseJson(body) as JSONWebKeySet);
}
