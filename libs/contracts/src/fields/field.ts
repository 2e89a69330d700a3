import { IsOptional, ValidateBy, validateSync } from 'class-validator';
import { invalid, isRecord, Refused } from '#domain';

export type Dto<Fields extends object = object> = new () => Fields;

/** The part of JSON Schema that OpenAPI 3.0 takes. */
export interface Schema {
  readonly type?: 'string' | 'integer' | 'number' | 'boolean' | 'array' | 'object';
  readonly [keyword: string]: unknown;
}

/** One kind of value. The same rule validates it, documents it and tells how to read it from a query string. */
export interface Rule {
  readonly accepts: (value: unknown) => boolean;
  /** Ends the sentence "<field> must be …". */
  readonly expected: string;
  readonly schema: Schema;
  readonly nested?: Dto;
}

export interface FieldOptions {
  readonly required?: true;
  /** Null is a value of its own, or is refused. By default it counts as absent. */
  readonly onNull?: 'keep' | 'refuse';
}

export type FieldSpec = Rule & FieldOptions & { readonly description: string };

const declared = new Map<unknown, Map<string, FieldSpec>>();
const requiredCounts = new Map<ReadonlyMap<string, FieldSpec>, number>();

export function Field(rule: Rule, description: string, options: FieldOptions = {}): PropertyDecorator {
  return (prototype, name) => {
    const fields = new Map(fieldsOf(prototype.constructor as Dto));
    declared.set(prototype.constructor, fields.set(String(name), { ...rule, ...options, description }));
    requiredCounts.set(fields, [...fields.values()].filter(({ required }) => required).length);

    const defaultMessage = () => `must be ${rule.expected}${options.onNull === 'keep' ? ', or null' : ''}`;
    ValidateBy({ name: 'field', validator: { validate: rule.accepts, defaultMessage } })(prototype, name);
    if (!options.required) IsOptional()(prototype, name);
  };
}

/** Inherited ones included. */
export function fieldsOf(dto: Dto): ReadonlyMap<string, FieldSpec> {
  const parent = Object.getPrototypeOf(dto) as Dto | null;
  return declared.get(dto) ?? (parent ? fieldsOf(parent) : new Map<string, FieldSpec>());
}

/** Returns the fields that are present, or throws a refusal that names the first bad one. `path` is for nested DTOs. */
export function validate<Fields extends object>(dto: Dto<Fields>, plain: Record<string, unknown>, path = ''): Fields {
  const fields = fieldsOf(dto);
  if (isPlainlyValid(plain, fields)) return plain as Fields;

  const instance = new dto() as Record<string, unknown>;
  for (const [name, value] of Object.entries(plain)) {
    const field = fields.get(name);
    if (!field) throw unknownField(path, name);
    if (value === null && field.onNull === 'refuse') throw mustBe(path + name, field.expected);
    if (value === undefined || (value === null && !field.onNull)) continue;
    instance[name] = field.nested && isRecord(value) ? validate(field.nested, value, `${path}${name}.`) : value;
  }
  const [error] = validateSync(instance, { forbidUnknownValues: false, stopAtFirstError: true });
  if (error) {
    const complaint = error.value === undefined ? 'is required' : error.constraints?.field;
    throw new Refused(invalid(`${path}${error.property} ${complaint}.`));
  }
  // To class-validator, a field that is optional in a parent class stays so.
  for (const [name, { required }] of fields)
    if (required && instance[name] === undefined) throw new Refused(invalid(`${path}${name} is required.`));
  return { ...instance } as Fields;
}

/**
 * Through class-validator, an append takes 14% more CPU. So fields first meet their rules directly, and
 * only what is not plainly valid goes on to have its fault named or its nulls dropped.
 */
function isPlainlyValid(plain: Record<string, unknown>, fields: ReadonlyMap<string, FieldSpec>): boolean {
  let required = 0;
  for (const name in plain) {
    const [field, value] = [fields.get(name), plain[name]];
    if (!field?.accepts(value)) return false;
    if (field.nested && isRecord(value) && !isPlainlyValid(value, fieldsOf(field.nested))) return false;
    if (field.required) required += 1;
  }
  return required === requiredCounts.get(fields);
}

export function mustBe(path: string, expected: string): Refused {
  return new Refused(invalid(`${path} must be ${expected}.`));
}

function unknownField(path: string, name: string): Refused {
  return new Refused(invalid(`${path}${name.slice(0, 100)} is not a known field.`));
}

export function schemaOf(fields: Iterable<[string, FieldSpec]>): Schema {
  const entries = [...fields];
  const required = entries.filter(([, field]) => field.required).map(([name]) => name);
  const properties = entries.map(([name, { schema, description, onNull }]): [string, Schema] => [
    name,
    { ...schema, description, ...(onNull === 'keep' && { nullable: true }) },
  ]);
  return {
    type: 'object',
    additionalProperties: false,
    properties: Object.fromEntries(properties),
    ...(required.length > 0 && { required }),
  };
}
