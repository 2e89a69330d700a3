// Python's side of `npm run generate`: the API's schemas as dataclasses, and its requests as TypedDicts.

/** Names for the objects that the API leaves unnamed. Any other is named after its place, as `StatsUsage` is. */
const NAMES = {
  EventPageMissing: 'SeqRange',
  EventPageRetention: 'Retention',
  SessionLease: 'Lease',
  SessionReset: 'ResetOverrides',
  SessionLastMessage: 'Preview',
  AuditListEntriesItem: 'AuditEntry',
  ConsumerListConsumersItem: 'Consumer',
  GenerationListGenerationsItem: 'Generation',
  LeaseListLeasesItem: 'LeaseRecord',
  SearchPageHitsItem: 'SearchHit',
  ShareListSharesItem: 'Share',
  EventsAppendFieldsCreate: 'Settings',
};

/** Fields that a method takes by position, or sets itself. */
const NOT_KEYWORDS = {
  'events.append': ['events'],
  'events.read': ['draft', 'changes'],
  'events.follow': ['limit', 'order', 'draft', 'changes'],
  'session.fork': ['to'],
  'session.redact': ['seqs'],
  'lease.renew': ['lease'],
  'lease.release': ['lease'],
  'draft.write': ['chunks'],
  'admin.policy.get': ['include'],
  'admin.tokens.revoke': ['jwt'],
  'admin.policy.put': ['dry_run'],
  'admin.principal.export': ['after'],
  search: ['q'],
  'admin.search': ['q'],
};

/** What the client adds to an answer. */
const ADDED = {
  Event: ['raw: str | None = None', '"""With `raw=True`, the JSON text of `data`, as it was appended."""'],
  Draft: ['raw: list[str] | None = None', '"""With `raw=True`, the JSON text of each chunk."""'],
};

const SCALARS = { string: 'str', integer: 'int', number: 'float', boolean: 'bool' };

const pascal = (text) => text.replace(/(?:^|[._-])(\w)/g, (_, letter) => letter.toUpperCase());
const docstring = (text) => (text ? [`"""${JSON.stringify(text).slice(1, -1)}"""`] : []);
const union = (types) => [...new Set(types.flatMap((type) => type.split(/ \| (?=None$)/)))].sort(noneLast).join(' | ');
const noneLast = (a, b) => (a === 'None') - (b === 'None');

class Module {
  blocks = [];
  /** Objects of one shape share a class. */
  #names = new Map();

  /** `sent` says that the value is part of a request. */
  typeOf(schema, place, sent) {
    const type = this.#nonNull(schema, place, sent);
    return schema.nullable && type !== 'Any' ? union([type, 'None']) : type;
  }

  #nonNull(schema, place, sent) {
    const choices = schema.oneOf ?? schema.anyOf ?? schema.allOf;
    const placeOf = ({ properties }) => pascal(properties?.kind?.enum[0] ?? '') + place;
    if (schema.$ref) return schema.$ref.split('/').at(-1);
    if (choices) return union(choices.map((choice) => this.typeOf(choice, placeOf(choice), sent)));
    if (schema.enum)
      return `Literal[${schema.enum.flatMap((value) => (value === null ? [] : literal(value))).join(', ')}]`;
    if (schema.type === 'array')
      return `${sent ? 'Sequence' : 'list'}[${this.typeOf(schema.items, `${place}Item`, sent)}]`;
    if (schema.properties) return this.#shared(schema, NAMES[place] ?? place, sent);
    if (schema.type === 'object')
      return `${sent ? 'Mapping' : 'dict'}[str, ${this.typeOf(schema.additionalProperties ?? {}, place, sent)}]`;
    return SCALARS[schema.type] ?? 'Any';
  }

  #shared(schema, name, sent) {
    const shape = JSON.stringify([schema.properties, schema.required], (key, value) =>
      key === 'description' ? undefined : value,
    );
    if (!this.#names.has(shape)) this.#names.set(shape, this.declare(name, schema, sent));
    return this.#names.get(shape);
  }

  /** Overrides stay dicts, because a member that is absent and one that is null mean different things there. */
  declare(name, { properties, required = [], description }, sent, widen = (type) => type) {
    const isDict = sent || required.length === 0;
    const members = Object.entries(properties).flatMap(([field, schema]) => {
      const type = this.typeOf(schema, name + pascal(field), sent);
      const given = isDict ? `Required[${type}]` : type;
      const optional = isDict ? widen(type, schema) : `${type === 'Any' ? type : union([type, 'None'])} = None`;
      return [`${field}: ${required.includes(field) ? given : optional}`, ...docstring(schema.description)];
    });
    const head = isDict
      ? `class ${name}(TypedDict, total=False):`
      : `@dataclass(frozen=True, kw_only=True, slots=True)\nclass ${name}:`;
    const body = [...docstring(description), ...members, ...(ADDED[name] ?? [])];
    this.blocks.push([head, ...(body.length > 0 ? body : ['pass'])].join('\n    '));
    return name;
  }
}

function literal(value) {
  return typeof value === 'boolean' ? pascal(String(value)) : JSON.stringify(value);
}

/** As a keyword, None is absent, and one value may stand for a list of them. */
function asKeyword(type, schema) {
  return union([...(schema.type === 'array' ? [type.slice('Sequence['.length, -1)] : []), type, 'None']);
}

function routeOf([name, { route, query = [], once, minTimeoutMs }]) {
  const [method, path] = route.split(' ');
  const options = [
    ...(query.length > 0 ? [`query=(${query.map((field) => `${literal(field)},`).join(' ')})`] : []),
    ...(once ? ['once=True'] : []),
    ...(minTimeoutMs ? [`min_timeout=${minTimeoutMs / 1000}`] : []),
  ];
  return `    "${name}": Route(${[literal(method), literal(path), ...options].join(', ')}),`;
}

/** `requests` and `sending` go by operation. Gives each file's text by its path in the package. */
export function pythonFiles(schemas, requests, sending) {
  const module = new Module();
  for (const [name, schema] of Object.entries(schemas)) {
    if (schema.properties) module.declare(name, schema, false);
    else module.blocks.push(`${name}: TypeAlias = ${module.typeOf(schema, name, false)}`);
  }
  for (const [name, { properties = {}, required }] of Object.entries(requests)) {
    // Over HTTP, following is a way to read events, and a blob is the body itself.
    const { route } = sending[name === 'events.follow' ? 'events.read' : name];
    if (!route || name.startsWith('blob.')) continue;
    const keywords = Object.entries(properties).filter(
      ([field]) => !route.includes(`{${field}}`) && !NOT_KEYWORDS[name]?.includes(field),
    );
    if (keywords.length > 0)
      module.declare(`${pascal(name)}Fields`, { properties: Object.fromEntries(keywords), required }, true, asKeyword);
  }

  const banner = '# Generated by `npm run generate` from libs/contracts. Do not edit.\n# fmt: off';
  const routes = Object.entries(sending).filter(([, { route }]) => route);
  return {
    'api.py': `${banner}
"""What the API answers, and the keywords that its operations take."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from typing_extensions import Required, TypedDict


${module.blocks.join('\n\n\n')}
`,
    '_core/routes.py': `${banner}
from .route import Route

ROUTES = {
${routes.map(routeOf).join('\n')}
}
`,
  };
}
