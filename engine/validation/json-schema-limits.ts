// What a new JSON Schema may not hold, because messages would be judged wrongly. A stored one is never held to this.
import type { Ajv } from 'ajv';
import { show } from '../support/errors.js';
import { isRecord } from './binary-values.js';
import { load } from './codec.js';

type Schema = Record<string, unknown>;
/** By JSON pointer. */
type Subschemas = Map<string, Schema>;

const BY_NAME = [
  '$defs',
  'definitions',
  'properties',
  'patternProperties',
  'dependentSchemas',
  'dependencies',
];
const DATA = ['const', 'enum', 'default', 'examples', 'example'];
const UNCHECKED_FORMATS: unknown[] = ['idn-email', 'idn-hostname', 'iri', 'iri-reference'];
/** Ajv loses track of what has been evaluated where that depends on the message. */
const MISLEADING = {
  unevaluatedProperties: ['anyOf', 'oneOf', 'if', 'dependentSchemas', 'dependencies'],
  unevaluatedItems: ['anyOf', 'oneOf', 'if', 'contains'],
};

/** Throws an Error that names the keyword and its place. */
export function checkJsonSchemaLimits(root: unknown): void {
  if (!isRecord(root)) return;
  requireKeyword(root);
  const all: Subschemas = new Map(subschemasOf(root, '#'));
  for (const [pointer, schema] of all) {
    const limit = limitMetBy(schema, all);
    if (limit) throw new Error(`at ${pointer}, ${limit}`);
  }
}

function requireKeyword(root: Schema): void {
  const { keywords } = new (load<{ default: typeof Ajv }>('ajv/dist/2020.js').default)({ meta: false }).RULES;
  const names = Object.keys(root);
  if (
    names.length === 0 ||
    names.some((name) => name !== 'id' && name !== 'default' && Object.hasOwn(keywords, name))
  )
    return;
  throw new Error(
    `none of ${show(names)} is a keyword that checks a message, so it would allow everything. Fields belong under "properties"`,
  );
}

function limitMetBy(schema: Schema, all: Subschemas): string | undefined {
  for (const keyword of ['$dynamicRef', '$recursiveRef'])
    if (typeof schema[keyword] === 'string') return `${keyword} is not supported. Use $ref`;
  if (UNCHECKED_FORMATS.includes(schema.format))
    return `the format ${show(schema.format)} is not supported. Use a pattern`;
  for (const keyword of ['properties', 'dependencies', 'dependentSchemas'])
    if (Object.hasOwn(schema[keyword] ?? {}, '__proto__'))
      return `the name __proto__ is not supported in ${keyword}. Use patternProperties`;
  for (const [keyword, others] of Object.entries(MISLEADING)) {
    if (schema[keyword] === undefined || schema[keyword] === true) continue;
    const parts = partsOf(schema, all);
    const other = others.find((name) => parts.some((part) => name in part));
    if (other)
      return `${keyword} is not supported together with ${other}. Use additionalProperties or items in each alternative`;
  }
  return undefined;
}

/** Looks under unknown keywords too, since a $ref may lead there. */
function* subschemasOf(value: unknown, pointer: string): Generator<[string, Schema]> {
  if (Array.isArray(value)) yield* subschemasIn(value, pointer);
  if (!isRecord(value)) return;
  yield [pointer, value];
  for (const [keyword, inner] of Object.entries(value)) {
    if (BY_NAME.includes(keyword)) yield* subschemasIn(inner ?? {}, `${pointer}/${keyword}`);
    else if (!DATA.includes(keyword)) yield* subschemasOf(inner, `${pointer}/${keyword}`);
  }
}

function* subschemasIn(collection: object, pointer: string): Generator<[string, Schema]> {
  for (const [name, inner] of Object.entries(collection)) yield* subschemasOf(inner, `${pointer}/${name}`);
}

/** The schema, and those that it always applies to the same value. A $ref that is no plain pointer may be any. */
function partsOf(schema: Schema, all: Subschemas): Schema[] {
  const parts = new Set([schema]);
  for (const { allOf, $ref } of parts) {
    if (Array.isArray(allOf)) for (const part of allOf.filter(isRecord)) parts.add(part);
    if (typeof $ref !== 'string') continue;
    const target = all.get($ref);
    if (!target) return [...all.values()];
    parts.add(target);
  }
  return [...parts];
}
