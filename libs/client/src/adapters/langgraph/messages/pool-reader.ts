import { needsRedacted } from '../../shared/redaction';
import { unpack } from '../packing';
import type { StoredValue } from '../records';
import { isRedacted, KEY, type Entry } from './entries';
import { messageIdOf, type Form } from './forms';
import { fillHoles } from './holes';
import { messagesOf } from './likeness';
import type { Pool } from './pool';
import { standIn, standInsFor, type Slot } from './stand-ins';

/** A delta channel's state is built each time from a `seed`, which is a value, and from writes that are each a `delta`. */
export type Use = 'value' | 'write' | 'seed' | 'delta';

/** Puts a value's messages back, but for those that are redacted. */
export class PoolReader {
  private standInsOfWrites: Promise<Map<string, Form>> | undefined;

  constructor(private readonly pool: Pool) {}

  async unpack(value: StoredValue, use: Use): Promise<unknown> {
    return fillHoles(await unpack(this.pool.serde, value), async (list, standsAlone) => {
      const entries = this.pool.expand(value.lists?.[list] ?? []);
      const slots = await this.slotsOf(entries);
      const standIns = entries.some(isRedacted) ? await this.standIns(entries, slots, use) : undefined;
      const editedIds = standIns && (use === 'seed' || use === 'delta') ? await this.editedIds() : undefined;
      const forms = slots.flatMap((slot) => {
        if (slot.form) return slot.form;
        // It holds the place of the edit that follows, which would otherwise go to the end.
        const id = editedIds?.get(slot.key);
        const form = standIns?.get(slot.key) ?? (standsAlone || id !== undefined ? standIn(slot) : undefined);
        if (!form) return [];
        return id === undefined ? form : { ...form, fields: { ...form.fields, id } };
      });
      return messagesOf(forms);
    });
  }

  private standIns(entries: readonly Entry[], slots: readonly Slot[], use: Use): Promise<Map<string, Form>> {
    if (use === 'value' || use === 'seed') return Promise.resolve(standInsFor(slots));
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

  /** By key, the ids of messages that have been edited. A redacted one's is known from an edit that is not. */
  private async editedIds(): Promise<Map<string, string | undefined>> {
    const edits = [...this.pool.entries.values()].filter((it) => it.edits !== undefined);
    const ids = new Map<string, string | undefined>();
    for (const [index, { form }] of (await this.slotsOf(edits)).entries()) {
      if (form) ids.set(edits[index]?.edits ?? '', messageIdOf(form));
    }
    for (const { key, edits: first = '' } of edits) ids.set(key, ids.get(first));
    return ids;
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
