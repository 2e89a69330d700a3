import { createCipheriv, createDecipheriv, randomBytes } from 'node:crypto';
import { Injectable } from '@nestjs/common';
import { z } from 'zod';
import { Keys, secretOf } from '#auth';
import { addressOfSubject, buckets, Bus, Room, type StoredMessage, Stream } from '#broker';
import { type Binding, Outage, type Session, type SessionAddress, type SessionKey } from '#domain';
import { parseJson } from '#json';

/** AES-256-GCM. The entry's own subject is authenticated too, so it cannot be moved to another session. */
const sealedRecord = z.object({
  format: z.literal(1),
  kid: z.string(),
  storedAtMs: z.number(),
  iv: z.string(),
  tag: z.string(),
  data: z.string(),
});

/** Its other members are fingerprints. */
const storedBinding = z.object({ provider_session_id: z.string() }).catchall(z.string());

export interface VaultEntry {
  readonly address: SessionAddress;
  readonly id: string;
  readonly position: number;
  readonly storedAtMs: number;
}

const CIPHER = 'aes-256-gcm';
const PREFIX = `$KV.${buckets.bindings}`;

const subjectOf = ({ tenantHash, ownerHash, sessionHash }: SessionAddress, id: string) =>
  `${PREFIX}.${id}.${tenantHash}.${ownerHash}.${sessionHash}`;

/** Bindings, encrypted, each under a random id. One counts only while its session's state names that id. */
@Injectable()
export class BindingVault {
  private readonly stream: Stream;

  constructor(
    bus: Bus,
    private readonly room: Room,
    private readonly keys: Keys,
  ) {
    this.stream = new Stream(bus, `KV_${buckets.bindings}`, false);
  }

  async store(key: SessionKey, binding: Binding): Promise<VaultEntry> {
    const id = randomBytes(16).toString('hex');
    const subject = subjectOf(key, id);
    const storedAtMs = Date.now();
    const bytes = this.seal(subject, JSON.stringify(binding), storedAtMs);
    await this.room.take('ordinary', bytes.length, 'bindings');
    const position = await this.stream.publish(subject, bytes, 0);
    if (position === null) throw new Outage('The binding could not be stored.');
    return { address: key, id, position, storedAtMs };
  }

  async load(key: SessionKey, id: string): Promise<Binding | null> {
    const message = await this.stream.last(subjectOf(key, id));
    return message && storedBinding.parse(parseJson(this.open(message)));
  }

  /** The entries of one session, or of all, oldest first. `*` for a hash stands for any. */
  async *entries(of: SessionAddress | null, afterPosition = 0): AsyncGenerator<VaultEntry> {
    const subjects = of ? subjectOf(of, '*') : `${PREFIX}.>`;
    for await (const { subject, position, bytes } of this.stream.walk(subjects, afterPosition)) {
      const address = addressOfSubject(subject);
      const id = subject.split('.')[2];
      if (address && id) yield { address, id, position, storedAtMs: parseSealed(bytes)?.storedAtMs ?? 0 };
    }
  }

  destroy(entry: VaultEntry): Promise<void> {
    return this.stream.erase(entry.position);
  }

  /** Destroys the entry unless its session names it. */
  async destroyIfUnnamed(entry: VaultEntry, session: Session | null): Promise<void> {
    if (!Object.values(session?.attributes.bindings ?? {}).includes(entry.id)) await this.destroy(entry);
  }

  /** Seals every binding with the active key, so that the others can be retired. Returns how many it changed. */
  async reseal(): Promise<number> {
    let resealed = 0;
    for await (const message of this.stream.walk(`${PREFIX}.>`, 0)) {
      const sealed = parseSealed(message.bytes);
      if (!sealed || sealed.kid === this.keys.current().binding[0].kid) continue;
      const bytes = this.seal(message.subject, this.open(message), sealed.storedAtMs);
      if ((await this.stream.publish(message.subject, bytes, message.position)) !== null) resealed += 1;
    }
    return resealed;
  }

  private seal(subject: string, text: string, storedAtMs: number): Buffer {
    const [key] = this.keys.current().binding;
    const iv = randomBytes(12);
    const cipher = createCipheriv(CIPHER, secretOf(key), iv).setAAD(Buffer.from(subject));
    const data = Buffer.concat([cipher.update(text), cipher.final()]).toString('base64');
    const tag = cipher.getAuthTag().toString('base64');
    const sealed = sealedRecord.encode({ format: 1, kid: key.kid, storedAtMs, iv: iv.toString('base64'), tag, data });
    return Buffer.from(JSON.stringify(sealed));
  }

  private open({ subject, bytes }: StoredMessage): string {
    const sealed = parseSealed(bytes);
    const key = this.keys.current().binding.find(({ kid }) => kid === sealed?.kid);
    if (!sealed || !key) throw new Outage('The binding is sealed with a key that this service does not have.');
    try {
      const decipher = createDecipheriv(CIPHER, secretOf(key), Buffer.from(sealed.iv, 'base64'), { authTagLength: 16 });
      decipher.setAAD(Buffer.from(subject)).setAuthTag(Buffer.from(sealed.tag, 'base64'));
      return Buffer.concat([decipher.update(sealed.data, 'base64'), decipher.final()]).toString();
    } catch (cause) {
      throw new Outage('The binding cannot be decrypted.', cause);
    }
  }
}

const parseSealed = (bytes: Buffer) => sealedRecord.safeParse(parseJson(bytes)).data;
