import { z } from 'zod';
import { AUDIT_OUTCOMES } from '#contracts';
import { parseJson } from '#json';

const fields = z.object({
  id: z.string(),
  tenantHash: z.string(),
  atMs: z.number(),
  actor: z.string(),
  action: z.string(),
  principal: z.string().nullable(),
  ref: z.string().nullable(),
  // 0.1.0 wrote none of the following.
  tokenId: z.string().optional(),
  outcome: z.enum(AUDIT_OUTCOMES).optional(),
  code: z.string().optional(),
  details: z.record(z.string(), z.unknown()).optional(),
});

const stored = fields
  .extend({ format: z.literal(1), progress: z.number().default(0) })
  .transform(({ format, progress, ...entry }) => ({ ...entry, itemsDone: progress }));

/** An action is recorded before it happens, and again, under the same id, with its outcome. */
export interface AuditEntry extends Readonly<z.output<typeof fields>> {
  /** For an action of several calls, how far it had come before this one. An earlier call, repeated, takes nothing back. */
  readonly itemsDone?: number;
}

export const encodeAuditEntry = ({ itemsDone, ...entry }: AuditEntry) =>
  Buffer.from(JSON.stringify({ format: 1, ...entry, progress: itemsDone }));

/** Null for a message that is damaged, or of another format. */
export const decodeAuditEntry = (bytes: Buffer): AuditEntry | null => stored.safeParse(parseJson(bytes)).data ?? null;

/** From the JSON in which the index keeps them. */
export const decodeAuditDetails = (json: string | null) =>
  fields.shape.details.safeParse(parseJson(json ?? '')).data ?? {};
