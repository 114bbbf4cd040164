// Where ajv's verdict differs from the specification's, and can be put right through its interface for keywords.
import type * as AjvModule from 'ajv';
import type { Ajv, CodeKeywordDefinition, KeywordCxt } from 'ajv';
import { load } from './codec.js';

export function correctKeywords(ajv: Ajv): void {
  const { _ } = load<typeof AjvModule>('ajv');
  // Its own divides in binary floating point, where 1234567.89 / 0.01 is no whole number.
  ajv.removeKeyword('multipleOf').addKeyword({
    keyword: 'multipleOf',
    type: 'number',
    schemaType: 'number',
    errors: false,
    error: { message: ({ schema }) => `must be multiple of ${schema as number}` },
    compile: multipleTest,
  });
  // Given an empty array, its own repeats the verdict on the array before.
  amendArrayKeyword(ajv, 'contains', (context) => {
    const { minContains: min = 1 } = context.it.opts.next ? context.parentSchema : {};
    context.setParams({ min: min as number });
    if (min > 0) context.fail(_`${context.data}.length === 0`);
    return context;
  });
  // Its own compares only the items that have the type of `items`, which those of `prefixItems` need not have.
  amendArrayKeyword(ajv, 'uniqueItems', (context) =>
    context.parentSchema.prefixItems
      ? (Object.create(context, { parentSchema: { value: {} } }) as KeywordCxt)
      : context,
  );
}

/** Also moves it ahead of the keywords for tuples, after which ajv checks no more of an array that is short. */
function amendArrayKeyword(ajv: Ajv, keyword: string, amend: (context: KeywordCxt) => KeywordCxt): void {
  const original = ajv.getKeyword(keyword) as CodeKeywordDefinition;
  ajv
    .removeKeyword(keyword)
    .addKeyword({ ...original, before: 'maxItems', code: (context) => original.code(amend(context)) });
}

/** Judges numbers by their decimal digits, as they stand in the JSON text. */
function multipleTest(divisor: number): (value: number) => boolean {
  const unit = decimalOf(divisor);
  const scale = Number(`1e${-unit.exponent}`);
  const units = Number(unit.digits);
  // Up to 15 digits and 10²², these numbers are exact, so the common case needs no BigInt.
  const isScalable = unit.exponent <= 0 && scale <= 1e22;
  return (value) => {
    const scaled = Math.round(value * scale);
    if (isScalable && Math.abs(scaled) < 1e15) return scaled / scale === value && scaled % units === 0;
    const { digits, exponent } = decimalOf(value);
    const shift = 10n ** BigInt(Math.abs(exponent - unit.exponent));
    return (
      (exponent < unit.exponent ? digits % (unit.digits * shift) : (digits * shift) % unit.digits) === 0n
    );
  };
}

/** The number is `digits` times ten to the power of `exponent`. */
function decimalOf(value: number): { digits: bigint; exponent: number } {
  const [, whole, fraction = '', power = 0] = /^(-?\d+)(?:\.(\d+))?(?:e(.+))?$/.exec(String(value))!;
  return { digits: BigInt(whole + fraction), exponent: Number(power) - fraction.length };
}

/** Outside Unicode mode, these match their own letters: \p{L}, \u{1F600}, \A, [[:alpha:]] and the like. */
const CHANGES_MEANING = /\\[^\W\d_bBcdDfknrsStuvwWx]|\\u\{|\[:[a-z]+:\]/;

/** Unicode mode refuses spellings that are common in schemas, such as `\-` and `[\w-.]`. */
export function regExpOf(pattern: string, flags: string): RegExp {
  const respelled = pattern.replaceAll(/\\([ -/:-@[-`{-~])/g, (_, mark: string) => {
    return `\\x${mark.charCodeAt(0).toString(16)}`;
  });
  try {
    return new RegExp(respelled, flags);
  } catch {
    return new RegExp(pattern, CHANGES_MEANING.test(respelled) ? flags : '');
  }
}
// Ajv wants an engine's source for standalone modules, which are never made here.
regExpOf.code = 'regExpOf';
