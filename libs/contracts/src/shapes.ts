import { z } from 'zod';
import type { Schema } from './fields/field';

/** The answers that have a name in OpenAPI and in the SDK. */
const namedShapes = z.registry<{ id: string }>();

export function named<Shape extends z.ZodType>(id: string, shape: Shape): Shape {
  namedShapes.add(shape, { id });
  return shape;
}

export const nameOf = (shape: z.ZodType) => namedShapes.get(shape)?.id;

/** For an answer that gives back what a request has set. */
export const sameAs = <Value>(schema: Schema) => z.custom<Value>().meta(schema);

export const count = z.number().meta({ type: 'integer' });
export const timestamp = z.string().meta({ format: 'date-time' });
export const paging = { next_cursor: z.string().nullable(), has_more: z.boolean() };
export const stopRequested = z
  .boolean()
  .optional()
  .describe('True once the run has been asked to stop. Absent before.');
export const redactions = count.describe(
  'How many events were ever redacted. When it changes, a cache is out of date.',
);
export const erasedThroughSeq = count
  .optional()
  .describe(
    'The last event that an erasure covers. Any later one that is missing has aged out. Absent without an erasure.',
  );
export const emptyAnswer = named('Empty', z.object({}));
export const seqRange = z.object({ from_seq: count, to_seq: count });
export const availability = z.enum(['retained', 'partial', 'aged_out', 'unknown']);

export const retentionShape = z.object({
  policy: z.enum(['window', 'never_prune', 'unknown']),
  message_ttl_days: z.number().nullable(),
  retained_since: timestamp.nullable(),
  source: z.enum(['legal_hold', 'tenant_override', 'deployment_default']),
});

const AS_OPENAPI = {
  target: 'openapi-3.0',
  // Which leaves objects open, since a later release may add members.
  io: 'input',
  unrepresentable: 'any',
  override({ jsonSchema }: { jsonSchema: { nullable?: boolean; enum?: unknown[] } }) {
    if (jsonSchema.nullable && jsonSchema.enum?.includes(null) === false) jsonSchema.enum = [...jsonSchema.enum, null];
  },
} as const;

export const schemaOfShape = (shape: z.ZodType) => z.toJSONSchema(shape, AS_OPENAPI) as Schema;

/** OpenAPI's `components.schemas`. */
export function namedSchemas(): Record<string, Schema> {
  const { schemas } = z.toJSONSchema(namedShapes, { ...AS_OPENAPI, uri: (id) => `#/components/schemas/${id}` });
  return Object.fromEntries(Object.entries(schemas).map(([name, { $id, id, ...schema }]) => [name, schema as Schema]));
}
