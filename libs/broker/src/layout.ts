import { z } from 'zod';
import { Misconfigured } from '#domain';
import { parseJson } from '#json';
import type { Bus } from './bus';
import { Stream } from './stream';
import { buckets } from './subjects';

const storedLayout = z.object({
  /** A release raises it before it writes anything that an earlier one would misread. Those then refuse to start. */
  format: z.number(),
  /** The earliest release that reads this format. */
  release: z.string().optional(),
  shards: z.number().default(1),
  restoring: z.boolean().optional(),
});

/** The one record that every process reads before it starts. */
export type Layout = z.output<typeof storedLayout>;

const LAYOUT_SUBJECT = `$KV.${buckets.meta}.layout`;
const SIZES_SUBJECT = `$KV.${buckets.meta}.sizes`;
export const LAYOUT_FORMAT = 2;
const FIRST_RELEASE_OF_FORMAT = '0.2.0';

export const metaStream = (bus: Bus) => new Stream(bus, `KV_${buckets.meta}`, false);

/** `position` is what a change must be conditional on. */
export async function readLayout(bus: Bus): Promise<{ layout: Layout | null; position: number }> {
  const message = await metaStream(bus).last(LAYOUT_SUBJECT);
  const layout = message?.bytes.length ? storedLayout.parse(parseJson(message.bytes)) : null;
  return { layout, position: message?.position ?? 0 };
}

/** False if another process has changed it since `position`. */
export async function writeLayout(bus: Bus, shards: number, position: number): Promise<boolean> {
  return (await metaStream(bus).publish(LAYOUT_SUBJECT, encode({ shards }), position)) !== null;
}

/** While it is set, nothing starts on the streams, which may hold only a part of the backup. */
export async function setRestoring(bus: Bus, shards: number, restoring: boolean): Promise<void> {
  await metaStream(bus).publish(LAYOUT_SUBJECT, encode({ shards, restoring: restoring || undefined }));
}

/** Whether every stream is made with a `max_bytes`. Once that is so, it stays so. */
export async function hasSizes(bus: Bus): Promise<boolean> {
  return Boolean((await metaStream(bus).last(SIZES_SUBJECT))?.bytes.length);
}

export async function noteSizes(bus: Bus): Promise<void> {
  if (!(await hasSizes(bus))) await metaStream(bus).publish(SIZES_SUBJECT, Buffer.from('{"format":1}'));
}

export function refuseUnusable(layout: Layout): void {
  if (layout.format > LAYOUT_FORMAT) {
    throw new Misconfigured(`The log has format ${layout.format}, which needs ${releaseNeeded(layout)}.`);
  }
  if (layout.restoring) throw new Misconfigured('A restore has not finished. Wait for it, or run it again.');
}

/** For data that this release cannot read. */
export function releaseNeeded(layout: Layout | null): string {
  const named = layout && layout.format > LAYOUT_FORMAT && layout.release;
  return named ? `sessionlog ${named} or later` : `a release of sessionlog after ${FIRST_RELEASE_OF_FORMAT}`;
}

function encode(layout: Pick<Layout, 'shards' | 'restoring'>): Buffer {
  return Buffer.from(JSON.stringify({ format: LAYOUT_FORMAT, release: FIRST_RELEASE_OF_FORMAT, ...layout }));
}
