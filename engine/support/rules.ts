import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { invalid, RingstationError, show } from './errors.js';
import { NAME_RULE, nameFrom } from './names.js';

/** Returns the value as the engine wants it, or throws. */
export type Rule<Value> = (value: unknown, name: string) => Value;
export type Rules = Record<string, Rule<unknown>>;
export type Checked<Known extends Rules> = { [Name in keyof Known]?: ReturnType<Known[Name]> };

export { invalid };

export function unknownOption(what: string, name: string, known: readonly string[]): RingstationError {
  return new RingstationError(
    'INVALID_OPTION',
    `${what} has no option ${show(name)}. It has: ${known.join(', ')}.`,
  );
}

/** Leaves out the options that are undefined. */
export function checkOptions<Known extends Rules>(
  what: string,
  given: unknown,
  rules: Known,
): Checked<Known> {
  if (given === undefined) return {};
  if (typeof given !== 'object' || given === null || Array.isArray(given)) {
    // The value is not shown: it may be an address with a password in it.
    const kind = given === null ? 'null' : Array.isArray(given) ? 'a list' : `a ${typeof given}`;
    throw new RingstationError(
      'INVALID_OPTION',
      `The options of ${what} must be an object, and are ${kind}.`,
    );
  }
  const checked: Record<string, unknown> = {};
  for (const [name, value] of Object.entries(given)) {
    if (!Object.hasOwn(rules, name)) throw unknownOption(what, name, Object.keys(rules));
    if (value !== undefined) checked[name] = rules[name]!(value, name);
  }
  return checked as Checked<Known>;
}

export function required<Value>(what: string, name: string, value: Value | undefined): Value {
  if (value === undefined) throw new RingstationError('INVALID_OPTION', `${what} needs the option ${name}.`);
  return value;
}

export function refuseBoth(options: Record<string, unknown>, first: string, second: string): void {
  if (options[first] === undefined || options[second] === undefined) return;
  throw new RingstationError(
    'INVALID_OPTION',
    `${first} and ${second} exclude each other. Give one of them.`,
  );
}

export function rule<Value>(expected: string, passes: (value: unknown) => boolean): Rule<Value> {
  return (value, name) => {
    if (!passes(value)) throw invalid(name, expected, value);
    return value as Value;
  };
}

export const integer = (min: number, max = Number.MAX_SAFE_INTEGER): Rule<number> =>
  rule(
    max === Number.MAX_SAFE_INTEGER
      ? `a whole number, at least ${min}`
      : `a whole number from ${min} to ${max}`,
    (value) => Number.isInteger(value) && (value as number) >= min && (value as number) <= max,
  );

export const oneOf = <const Value>(...values: Value[]): Rule<Value> =>
  rule(`one of ${values.map(show).join(', ')}`, (value) => values.includes(value as Value));

export const limit = rule<number>(
  'a whole number, at least 1, or Infinity',
  (value) => value === Infinity || (Number.isSafeInteger(value) && (value as number) >= 1),
);
/** Infinity is allowed. */
export const duration = rule<number>('a number above 0', (value) => typeof value === 'number' && value > 0);
export const wait = rule<number>('a number, 0 or more', (value) => typeof value === 'number' && value >= 0);
export const finiteWait = rule<number>(
  'a finite number, 0 or more',
  (value) => Number.isFinite(value) && (value as number) >= 0,
);
export const boolean = rule<boolean>('true or false', (value) => typeof value === 'boolean');
export const text = rule<string>(
  'a string that is not empty',
  (value) => typeof value === 'string' && value !== '',
);
export const callback = rule<(...args: never[]) => unknown>(
  'a function',
  (value) => typeof value === 'function',
);
export const anything: Rule<unknown> = (value) => value;

export const name: Rule<string> = (value, option) => {
  const checked = nameFrom(value);
  if (checked) return checked;
  throw new RingstationError('INVALID_NAME', `${option} must be ${NAME_RULE}, and is ${show(value)}.`);
};

/** Makes it absolute. */
export const path: Rule<string> = (value, option) => {
  if (value instanceof URL && value.protocol === 'file:') return fileURLToPath(value);
  if (typeof value === 'string' && value !== '' && !value.includes('\0')) return resolve(value);
  throw invalid(option, 'a path or a file: URL', value);
};

export const cloneable: Rule<unknown> = (value, option) => {
  try {
    return structuredClone(value);
  } catch {
    throw invalid(option, 'data that can be sent to another thread, without functions', value);
  }
};
