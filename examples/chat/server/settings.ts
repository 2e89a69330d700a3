import { z } from 'zod';

const schema = z
  .object({
    PORT: z.coerce.number().int().min(0).max(65_535).default(7500),
    SESSIONLOG_URL: z.url(),
    /** With the scopes `read`, `write` and `delegate`. */
    SESSIONLOG_TOKEN: z.string().min(1),
    /** With `admin`. Only exporting and deleting an account use it. */
    SESSIONLOG_ADMIN_TOKEN: z.string().min(1),
    CHAT_LEASE_SECONDS: z.coerce.number().int().min(1).max(3_600).default(10),
    CHAT_MODEL: z.string().optional(),
    CHAT_BASE_URL: z.url().optional(),
    CHAT_API_KEY: z.string().optional(),
  })
  .refine((env) => !env.CHAT_MODEL === !env.CHAT_BASE_URL, 'Set both CHAT_MODEL and CHAT_BASE_URL, or neither.');

const parsed = schema.safeParse(Object.fromEntries(Object.entries(process.env).filter(([, value]) => value !== '')));
if (!parsed.success) {
  console.error(z.prettifyError(parsed.error));
  process.exit(1);
}

export const settings = parsed.data;
