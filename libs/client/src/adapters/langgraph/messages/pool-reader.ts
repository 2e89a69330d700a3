import { needsRedacted } from '../../shared/redaction';
import { unpack } from '../packing';
import type { StoredValue } from '../records';
import { isRedacted, KEY, type Entry } from './entries';
import { messagesOf, type Form } from './forms';
import { fillHoles } from './holes';
import type { Pool } from './pool';
import { standIn, standInsFor, type Slot } from './stand-ins';

/** A `delta` is a write that a channel's state is built from each time. */
export type Use = 'value' | 'write' | 'delta';

/** Puts a value's messages back, but for those that are redacted. */
export class PoolReader {
  private standInsOfWrites: Promise<Map<string, Form>> | undefined;

  constructor(private readonly pool: Pool) {}

  async unpack(value: StoredValue, use: Use): Promise<unknown> {
    return fillHoles(await unpack(this.pool.serde, value), async (list, standsAlone) => {
      const entries = this.pool.expand(value.lists?.[list] ?? []);
      const slots = await this.slotsOf(entries);
      const standIns = entries.some(isRedacted) ? await this.standIns(entries, slots, use) : undefined;
      const forms = slots.flatMap((slot) => slot.form ?? standIns?.get(slot.key) ?? (standsAlone ? standIn(slot) : []));
      return messagesOf(forms);
    });
  }

  private standIns(entries: readonly Entry[], slots: readonly Slot[], use: Use): Promise<Map<string, Form>> {
    if (use === 'value') return Promise.resolve(standInsFor(slots));
    const edit = entries
      .filter(isRedacted)
      .map((it) => it.origin ?? it)
      .find(({ key }) => key.startsWith(KEY.edit));
    // Without the edit, what it had replaced would come back.
    if (edit && use === 'delta') throw needsRedacted(this.pool.ref, edit.event.seq);
    // The other half of a tool call is in another write.
    const messages = [...this.pool.entries.values()].filter(({ origin }) => !origin);
    return (this.standInsOfWrites ??= this.slotsOf(messages).then(standInsFor));
  }

  private async slotsOf(entries: readonly Entry[]): Promise<Slot[]> {
    const slots: Slot[] = [];
    for (const entry of entries) {
      const { key, event } = entry.origin ?? entry;
      slots.push({
        key,
        role: event.role,
        form: isRedacted(entry) ? undefined : (this.pool.opened(entry) ?? (await this.pool.open(entry))),
      });
    }
    return slots;
  }
}
