import { z } from 'zod';
import type { ReadGrant } from './caller';

const parent = z.object({ principal: z.string(), issuedAtSeconds: z.number(), jti: z.string().optional() });

/** A read token's `read_grant`, in which the incarnation is called `life`. */
export const readGrantClaim = z.codec(
  z.object({
    ref: z.string(),
    life: z.string(),
    generation: z.number().nullable(),
    parent,
    share: z.string().optional(),
  }),
  z.custom<ReadGrant>(),
  {
    decode: ({ life, ...rest }) => ({ ...rest, incarnation: life }),
    encode: ({ incarnation, ...rest }) => ({ ...rest, life: incarnation }),
  },
);
