import { isISO8601, isRFC3339 } from 'class-validator';
import {
  BLOB_ID,
  fitsCodePoints,
  isName,
  isPlainText,
  isRecord,
  isRef,
  isTag,
  isTimeZone,
  isTitle,
  limits,
} from '#domain';
import { type Dto, fieldsOf, type Rule, schemaOf } from './field';

const NAME = `1 to ${limits.nameCodePoints} characters without control characters`;
const nameSchema = { type: 'string', minLength: 1, maxLength: limits.nameCodePoints } as const;

export const name: Rule = { accepts: isName, expected: NAME, schema: nameSchema };
export const ref: Rule = { accepts: isRef, expected: `${NAME}, and neither "." nor ".."`, schema: nameSchema };
export const tag: Rule = {
  accepts: isTag,
  expected: `a string of 1 to ${limits.nameCodePoints} characters`,
  schema: nameSchema,
};

export const boolean: Rule = {
  accepts: (value) => typeof value === 'boolean',
  expected: 'true or false',
  schema: { type: 'boolean' },
};

export const timeZone: Rule = {
  accepts: isTimeZone,
  expected: 'an IANA time zone, such as "Europe/Berlin"',
  schema: { type: 'string' },
};

export const time: Rule = {
  accepts: (value) => typeof value === 'string' && isRFC3339(value) && !Number.isNaN(Date.parse(value)),
  expected: 'an RFC 3339 time',
  schema: { type: 'string', format: 'date-time' },
};

const isRealDay = (text: string) => isISO8601(text.slice(0, 'yyyy-mm-dd'.length), { strict: true });

export const eventTime: Rule = {
  accepts: (value) =>
    typeof value === 'string' && value.length <= limits.eventTimeChars && isRFC3339(value) && isRealDay(value),
  expected: time.expected,
  schema: { ...time.schema, maxLength: limits.eventTimeChars },
};

export const title: Rule = {
  accepts: isTitle,
  expected: `up to ${limits.titleCodePoints} characters without NUL or lone surrogates`,
  schema: { type: 'string', maxLength: limits.titleCodePoints },
};

export const idempotencyKey: Rule = {
  accepts: (value) => typeof value === 'string' && value.length <= limits.idempotencyKeyChars && /^[!-~]+$/.test(value),
  expected: `1 to ${limits.idempotencyKeyChars} visible ASCII characters`,
  schema: { type: 'string', minLength: 1, maxLength: limits.idempotencyKeyChars },
};

function matching(pattern: RegExp, expected: string): Rule {
  return {
    accepts: (value) => typeof value === 'string' && pattern.test(value),
    expected,
    schema: { type: 'string', pattern: pattern.source },
  };
}

export const blobId = matching(BLOB_ID, "a blob's id, which is its SHA-256 in lower-case hex");

export const contentType = matching(
  new RegExp(`^(?=.{0,${limits.contentTypeChars}}$)[\\w!#$&^.+-]+/[\\w!#$&^.+-]+( *;[ -~]*)?$`),
  `a media type such as image/png, of up to ${limits.contentTypeChars} ASCII characters`,
);

export const labels: Rule = {
  accepts: (value) =>
    isRecord(value) &&
    Object.keys(value).length <= limits.labels &&
    Object.entries(value).every(([key, text]) => isName(key) && isPlainText(text, limits.labelValueCodePoints)),
  expected: `an object of up to ${limits.labels} strings, each up to ${limits.labelValueCodePoints} characters without control characters`,
  schema: { type: 'object', maxProperties: limits.labels, additionalProperties: { type: 'string' } },
};

export const labelsPatch: Rule = {
  accepts: (value) =>
    isRecord(value) && Object.entries(value).every(([key, text]) => labels.accepts({ [key]: text ?? '' })),
  expected: `an object of nulls and strings, each up to ${limits.labelValueCodePoints} characters without control characters`,
  schema: { type: 'object', additionalProperties: { type: 'string', nullable: true } },
};

export const labelFilter: Rule = {
  accepts: (value) =>
    isPlainText(value, limits.nameCodePoints + 1 + limits.labelValueCodePoints) && /^.+:/s.test(value),
  expected: 'of the form key:value',
  schema: { type: 'string' },
};

export const prefix: Rule = {
  accepts: (value) => isPlainText(value, limits.nameCodePoints),
  expected: `up to ${limits.nameCodePoints} characters without control characters`,
  schema: { type: 'string' },
};

export const holdReason: Rule = {
  accepts: (value) =>
    typeof value === 'string' &&
    value.trim() !== '' &&
    isPlainText(value.replace(/[\t\r\n]/g, ' '), limits.holdReasonCodePoints),
  expected: `a text of 1 to ${limits.holdReasonCodePoints} characters`,
  schema: { type: 'string', minLength: 1, maxLength: limits.holdReasonCodePoints },
};

export const generation: Rule = {
  accepts: (value) => value === 'current' || value === 'all' || integer(1).accepts(value),
  expected: 'a number from 1, "current" or "all"',
  schema: {
    oneOf: [
      { type: 'integer', minimum: 1 },
      { type: 'string', enum: ['current', 'all'] },
    ],
  },
};

export function text(least: 0 | 1, most: number): Rule {
  return {
    accepts: (value) => typeof value === 'string' && value.length >= least && fitsCodePoints(value, most),
    expected: `a string of ${least} to ${most} characters`,
    schema: { type: 'string', minLength: least, maxLength: most },
  };
}

export const anyText: Rule = {
  accepts: (value) => typeof value === 'string',
  expected: 'a string',
  schema: { type: 'string' },
};

/** A cursor or a lease, which only the service that made it can judge. */
export const opaque = text(0, 1024);

export function integer(minimum: number, maximum?: number): Rule {
  return {
    accepts: (value) =>
      Number.isSafeInteger(value) && Number(value) >= minimum && Number(value) <= (maximum ?? Infinity),
    expected: maximum === undefined ? `a whole number from ${minimum}` : `a whole number from ${minimum} to ${maximum}`,
    schema: { type: 'integer', minimum, maximum },
  };
}

export function number(minimum: number, maximum: number): Rule {
  return {
    accepts: (value) => typeof value === 'number' && value >= minimum && value <= maximum,
    expected: `a number from ${minimum} to ${maximum}`,
    schema: { type: 'number', minimum, maximum },
  };
}

/** A length of time, fractions allowed. */
export function duration(unitsPerDay: number, { orZero = false } = {}): Rule {
  const maximum = limits.durationDays * unitsPerDay;
  return {
    accepts: (value) => typeof value === 'number' && (value > 0 || (orZero && value === 0)) && value <= maximum,
    expected: `a number ${orZero ? 'from' : 'above'} 0, up to ${maximum}`,
    schema: { type: 'number', minimum: 0, exclusiveMinimum: !orZero, maximum },
  };
}

export function oneOf(...values: string[]): Rule {
  return {
    accepts: (value) => values.includes(value as string),
    expected: `one of ${values.map((value) => `"${value}"`).join(', ')}`,
    schema: { type: 'string', enum: values },
  };
}

/** One value or several, as a query parameter that repeats. */
export function repeatable(rule: Rule): Rule {
  return {
    accepts: (value) =>
      Array.isArray(value)
        ? value.length > 0 && value.length <= limits.filterValues && value.every(rule.accepts)
        : rule.accepts(value),
    expected: `${rule.expected}, given 1 to ${limits.filterValues} times`,
    schema: { type: 'array', items: rule.schema, maxItems: limits.filterValues },
  };
}

export function list(item: Rule, least: 0 | 1, most: number): Rule {
  return {
    accepts: (value) =>
      Array.isArray(value) && value.length >= least && value.length <= most && value.every(item.accepts),
    expected: `an array of ${least} to ${most} items, each ${item.expected}`,
    schema: { type: 'array', items: item.schema, minItems: least, maxItems: most },
  };
}

export function object(dto: Dto): Rule {
  return { accepts: isRecord, expected: 'an object', schema: schemaOf(fieldsOf(dto)), nested: dto };
}
