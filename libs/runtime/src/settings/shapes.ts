import { z } from 'zod';
import { Misconfigured } from '#domain';

/** What a group of variables holds, once they are read. */
export type Given<Variables extends z.ZodRawShape> = z.output<z.ZodObject<Variables>>;

function number(expected: string, shape: RegExp, least: number, most: number) {
  const accepts = (text: string) => shape.test(text) && Number(text) >= least && Number(text) <= most;
  return z
    .string()
    .refine(accepts, { error: ({ input }) => `${expected}, not "${String(input)}"` })
    .transform(Number);
}

export const whole = (least: number, most: number) =>
  number(`a whole number from ${least} to ${most}`, /^\d+$/, least, most);

export const positive = (most: number) =>
  number(`a number above 0, up to ${most}`, /^\d*\.?\d+(e-?\d+)?$/, Number.MIN_VALUE, most);

/** A URL may hold a password, so the message never repeats it. */
export function urls(schemes: string[], split = (text: string) => [text]) {
  const accepts = (url: string) =>
    schemes.some((scheme) => url.trim().startsWith(`${scheme}://`)) && (URL.canParse(url) || url.includes('@/'));
  const expected = `a ${schemes.map((scheme) => `${scheme}://`).join(' or ')} URL`;
  return z.string().refine((text) => split(text).every(accepts), expected);
}

export const orNull = <Value>(shape: z.ZodType<Value>) => shape.nullable().default(null);

export const bad = (name: unknown, expected: unknown) =>
  new Misconfigured(`SESSIONLOG_${String(name)} must be ${String(expected)}.`);
