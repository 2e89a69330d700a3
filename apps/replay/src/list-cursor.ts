import { invalid, isPlainText, limits, Refused } from '#domain';

const FORMAT = 1;

type Part = 'number' | 'string';
type Values<Parts extends readonly Part[]> = {
  [Index in keyof Parts]: Parts[Index] extends 'number' ? number : string;
};

/** The cursors of one kind of list: the sort key of the last item. They grant nothing, so they are not signed. */
export class ListCursor<const Parts extends readonly Part[]> {
  constructor(
    private readonly kind: string,
    private readonly parts: Parts,
  ) {}

  encode(values: Readonly<Values<Parts>>): string {
    return Buffer.from(JSON.stringify([FORMAT, this.kind, ...(values as readonly unknown[])])).toString('base64url');
  }

  decode(text: string | undefined): Values<Parts> | undefined {
    if (!text) return undefined;
    const values = this.tryDecode(text);
    if (values) return values;
    throw new Refused(invalid('after is not a cursor of this list.'));
  }

  tryDecode(text: string): Values<Parts> | null {
    const [format, kind, ...values] = parse(text);
    const fits = (part: Part, index: number) =>
      part === 'number' ? Number.isSafeInteger(values[index]) : isPlainText(values[index], limits.nameCodePoints);
    return format === FORMAT && kind === this.kind && this.parts.every(fits) ? (values as Values<Parts>) : null;
  }

  /** `found` is up to one more than `limit`, which is how it is known whether there are more. */
  page<Item>(found: readonly Item[], limit: number, placeOf: (item: Item) => Readonly<Values<Parts>>) {
    const items = found.slice(0, limit);
    const last = items.at(-1);
    const has_more = found.length > limit;
    return { items, next_cursor: has_more && last ? this.encode(placeOf(last)) : null, has_more };
  }
}

function parse(text: string): unknown[] {
  try {
    const value: unknown = JSON.parse(Buffer.from(text, 'base64url').toString());
    return Array.isArray(value) ? value : [];
  } catch {
    return [];
  }
}
