import { z } from 'zod';
import { denied, digest, invalid, Refused, type TenantAddress } from '#domain';
import { parseJson } from '#json';
import { type FeedRange, type FeedState, LAST_RANK } from '#projections';

const FORMAT = 1;
const TENANT_CHARS = 12;
const CHECK_CHARS = 4;

/** A reader has passed a shard's rows through this rank of this position, and the next row's events through `seq`. */
export interface ShardPlace {
  readonly position: number;
  readonly rank: number;
  readonly seq: number;
  /** It began to read when the shard had come this far, and so has nothing of a session that was forgotten by then. */
  readonly began: number;
}

/** It grants nothing, so it is not signed. The check tells a mangled cursor, which could skip changes. */
export interface FeedCursor {
  readonly history: string;
  /** No forgetting that lies ahead of it was recorded before then. */
  readonly sinceMs: number;
  readonly places: readonly ShardPlace[];
}

const whole = z.int().nonnegative();
const stored = z.tuple([
  ...([z.literal(FORMAT), z.string(), z.string(), whole] as const),
  z.array(z.tuple([whole, whole.nullable(), whole, whole])),
]);

const tenantOf = ({ tenantHash }: TenantAddress) => tenantHash.slice(0, TENANT_CHARS);
const checkOf = (body: string) => digest(body).slice(0, CHECK_CHARS);

export function encodeFeedCursor(tenant: TenantAddress, { history, sinceMs, places }: FeedCursor): string {
  const rows = places.map(({ position, rank, seq, began }) => [
    position,
    rank === LAST_RANK ? null : rank,
    seq,
    began > position ? began : 0,
  ]);
  const body = Buffer.from(JSON.stringify([FORMAT, tenantOf(tenant), history, sinceMs, rows])).toString('base64url');
  return body + checkOf(body);
}

/** `field` is what the refusal calls it. */
export function decodeFeedCursor(tenant: TenantAddress, text: string, field: string): FeedCursor {
  const body = text.slice(0, -CHECK_CHARS);
  const parsed = text === body + checkOf(body) && stored.safeParse(parseJson(Buffer.from(body, 'base64url'))).data;
  if (!parsed) throw new Refused(invalid(`${field} is not a cursor of the feed.`));
  const [, owner, history, sinceMs, rows] = parsed;
  if (owner !== tenantOf(tenant)) throw new Refused(denied('The cursor belongs to another tenant.'));
  return {
    history,
    sinceMs,
    places: rows.map(([position, rank, seq, began]) => ({ position, rank: rank ?? LAST_RANK, seq, began })),
  };
}

/** Just after these positions, by shard. By default that is before everything. */
export function newCursor(state: FeedState, nowMs: number, positions: readonly number[] = []): FeedCursor {
  const places = state.through.map((through, shard) => ({
    ...{ position: positions[shard] ?? 0, rank: LAST_RANK, seq: 0 },
    began: Math.max(through, state.missedThrough[shard] ?? 0),
  }));
  return { history: state.history, sinceMs: nowMs, places };
}

/** All that lies ahead of the cursor, and can be read now. */
export function rangesAhead({ places }: FeedCursor, { through }: FeedState): FeedRange[] {
  return places.map(({ position, rank, seq }, shard) => ({ position, rank, seq, through: through[shard] ?? 0 }));
}

/** Why a reader who goes on from here might miss a removal. Null if it cannot. */
export function lossOf(cursor: FeedCursor, state: FeedState, oldestSinceMs: number): string | null {
  if (cursor.history !== state.history || cursor.places.length !== state.through.length)
    return 'The log has been restored since this cursor was made.';
  if (cursor.sinceMs < oldestSinceMs || cursor.sinceMs <= state.expiredAtMs)
    return 'The reader has been away for longer than the feed remembers removals.';
  const missed = cursor.places.some(
    ({ position, began }, shard) => Math.max(position, began) < (state.missedThrough[shard] ?? 0),
  );
  return missed ? 'Postgres has been replaced, and no longer knows all that was forgotten after this cursor.' : null;
}
