import { Injectable } from '@nestjs/common';
import { z } from 'zod';
import { buckets, Bus, metaStream } from '#broker';
import { Misconfigured } from '#domain';
import { parseJson } from '#json';
import { Pairing } from '#projections';
import { BlobSettings } from './blob-settings';
import { Objects } from './objects';

const CHOICE_SUBJECT = `$KV.${buckets.meta}.blobs`;
const OWNER_KEY = 'deployment';

const choice = z.object({ store: z.string() });
const owner = z.object({ deployment: z.string() });

const encode = (record: object) => Buffer.from(JSON.stringify({ format: 1, ...record }));

/**
 * Ties a deployment to one blob store. In another store, erasures would miss the blobs of the first. And two
 * deployments in one bucket would each destroy the other's blobs, which none of its own events names.
 */
@Injectable()
export class StoreChoice {
  private recorded = false;
  private owned = false;

  constructor(
    private readonly bus: Bus,
    private readonly pairing: Pairing,
    private readonly objects: Objects,
    private readonly settings: BlobSettings,
  ) {}

  /** Throws `Misconfigured` unless the store may be used. */
  async check(): Promise<void> {
    await this.checkRecord();
    if (this.owned || !this.settings.s3) return;
    const [found, deployment] = await Promise.all([this.objects.get(OWNER_KEY), this.pairing.id()]);
    if (!found) await this.objects.put(OWNER_KEY, encode({ deployment }));
    else if (owner.safeParse(parseJson(found)).data?.deployment !== deployment) throw this.taken();
    this.owned = true;
  }

  /** Before a blob is stored. Until the first is, the settings may still change. */
  async record(): Promise<void> {
    if (this.recorded) return;
    await metaStream(this.bus).publish(CHOICE_SUBJECT, encode({ store: this.objects.name }), 0);
    await this.checkRecord();
  }

  /** A restore makes a new deployment. */
  async refuseIfOwned(): Promise<void> {
    if (this.settings.s3 && (await this.objects.get(OWNER_KEY))) throw this.taken();
  }

  private async checkRecord(): Promise<void> {
    const message = this.recorded ? null : await metaStream(this.bus).last(CHOICE_SUBJECT);
    if (!message?.bytes.length) return;
    const { store } = choice.parse(parseJson(message.bytes));
    this.recorded = store === this.objects.name;
    if (this.recorded) return;
    throw new Misconfigured(
      `The blobs are in ${store}, but the settings name ${this.objects.name}. To move them, back up and restore.`,
    );
  }

  private taken(): Misconfigured {
    return new Misconfigured(`${this.objects.name} is another deployment's. Name an unused SESSIONLOG_S3_PREFIX.`);
  }
}
