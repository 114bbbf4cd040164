import type { Ajv, ErrorObject, Options, ValidateFunction } from 'ajv';
import { isPlainData, jsonOf } from '../protocol/encoding/values.js';
import { leastOf } from '../support/collections.js';
import { messageOf, show } from '../support/errors.js';
import { correctKeywords, regExpOf } from './ajv-corrections.js';
import { type Codec, load, parseSchemaJson, textOf } from './codec.js';

/** Newest first. A schema that names no draft gets the first that accepts it. */
const DRAFTS = {
  '2020-12': 'ajv/dist/2020.js',
  '2019-09': 'ajv/dist/2019.js',
  'draft-07': 'ajv',
  'draft-06': 'ajv',
  'draft-04': 'ajv-draft-04',
};

type Draft = keyof typeof DRAFTS;

/** Ajv's strict mode refuses schemas that the specification allows. */
const OPTIONS: Options = { strict: false, strictNumbers: true, logger: false, code: { regExp: regExpOf } };

/** The address that stands for no draft in particular. */
const ANY_DRAFT = /^'https?:\/\/json-schema\.org\/schema#?'$/;

export function jsonCodec(content: string): Codec {
  const validate = compile(parseSchemaJson(content));
  const check = (json: string): void => {
    let value: unknown;
    try {
      value = JSON.parse(json);
    } catch (cause) {
      throw new Error(`it is not JSON (${messageOf(cause)})`, { cause });
    }
    if (!validate(value)) throw new Error(describe(mostTelling(validate.errors!), 'the message'));
  };
  return {
    fromValue(value) {
      const json = jsonOf(value);
      // What counts is the stored text. Parsing it again is spared when the value says the same.
      if (!equalsItsJson(value) || !validate(value)) check(json);
      return json;
    },
    fromPayload(payload) {
      check(textOf(payload));
      return payload;
    },
    decode: (data): unknown => JSON.parse(data.toString()),
  };
}

function compile(schema: unknown): ValidateFunction {
  if (typeof schema !== 'boolean' && (!isPlainData(schema) || Array.isArray(schema)))
    throw new Error('a JSON Schema is an object');
  const { $schema, $async, ...rest } =
    typeof schema === 'boolean' ? { allOf: [schema] } : (schema as Record<string, unknown>);
  if ($async) throw new Error('$async schemas are not supported');
  const drafts = (Object.keys(DRAFTS) as Draft[]).filter(
    (draft) => $schema === undefined || ANY_DRAFT.test(show($schema)) || show($schema).includes(draft),
  );
  if (drafts.length === 0)
    throw new Error(`$schema is ${show($schema)}, and drafts 4 to 2020-12 are supported`);

  // Asking whether a property is the object's own is slow, and matters only for names that every object inherits.
  const text = JSON.stringify(rest);
  const ownProperties = Object.getOwnPropertyNames(Object.prototype).some((name) =>
    text.includes(`"${name}"`),
  );
  let firstMistake: unknown;
  for (const draft of drafts) {
    const ajv = new (load<{ default: typeof Ajv }>(DRAFTS[draft]).default)({ ...OPTIONS, ownProperties });
    load<(ajv: Ajv) => void>('ajv-formats')(ajv);
    correctKeywords(ajv);
    // The record of evaluated properties makes patternProperties throw after some anyOfs, so it is kept only if needed.
    ajv.opts.unevaluated &&= text.includes('"unevaluated');
    try {
      if (ajv.validateSchema(rest)) return ajv.compile(rest);
      firstMistake ??= new Error(describe(ajv.errors![0]!, 'the schema'));
    } catch (error) {
      firstMistake ??= error;
    }
  }
  throw firstMistake;
}

/** Each branch of an anyOf gives an error. The one that got deepest, or past the type, was most likely meant. */
function mostTelling(errors: ErrorObject[]): ErrorObject {
  return leastOf(
    errors,
    ({ instancePath, keyword }) => -2 * instancePath.length - (keyword === 'type' ? 0 : 1),
  )!;
}

function describe({ instancePath, message, params }: ErrorObject, whole: string): string {
  const detail: unknown = params.additionalProperty ?? params.unevaluatedProperty ?? params.allowedValues;
  return `${instancePath || whole} ${message}${detail === undefined ? '' : `: ${show(detail)}`}`;
}

/** False for a Date, a class instance, undefined and whatever else JSON changes. The value has no cycle. */
function equalsItsJson(value: unknown): boolean {
  if (typeof value !== 'object')
    return typeof value === 'string' || typeof value === 'boolean' || Number.isFinite(value);
  if (value === null) return true;
  if (Array.isArray(value)) {
    for (const item of value) if (!equalsItsJson(item)) return false;
    return true;
  }
  if (Object.getPrototypeOf(value) !== Object.prototype) return false;
  for (const name in value) if (!equalsItsJson((value as Record<string, unknown>)[name])) return false;
  return true;
}
