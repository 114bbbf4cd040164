import type Avro from 'avsc';
import { asBuffer } from '../../support/bytes.js';
import { messageOf, show } from '../../support/errors.js';
import { isRecord, numberIfExact, objectIn, overflowsFloat } from './binary-values.js';
import { type Codec, load, parseSchemaJson } from './codec.js';

export function avroCodec(content: string): Codec {
  const avro = load<typeof Avro>('avsc');
  const type = avro.Type.forSchema(parseSchemaJson(content) as Avro.Schema, {
    registry: { long: longType(avro) },
  });

  const fromValue = (given: unknown): Buffer => {
    const huge: string[][] = [];
    const value = copyTree(given, [], (leaf, path) => {
      if (leaf instanceof Uint8Array) return asBuffer(leaf);
      if (typeof leaf === 'object' && leaf !== null)
        throw new Error(`${placeOf(path)} is ${show(leaf)}, which Avro has no type for`);
      if (overflowsFloat(leaf)) huge.push(path);
      return leaf;
    });
    const bytes = encode(type, value);
    for (const path of huge) {
      const stored = path.reduce<unknown>(
        (parent, name) => (parent as Record<string, unknown>)[name],
        type.fromBuffer(bytes),
      );
      if (!Number.isFinite(stored)) throw new Error(`${placeOf(path)} is out of range for float`);
    }
    return bytes;
  };

  return {
    fromValue,
    fromPayload(payload) {
      if (typeof payload === 'string')
        return fromValue(type.isValid(payload) ? payload : (objectIn(payload) ?? payload));
      const value = objectIn(payload);
      if (value) return fromValue(value);
      try {
        type.fromBuffer(asBuffer(payload));
      } catch (cause) {
        throw new Error(`it is not in Avro's binary encoding (${messageOf(cause)})`, { cause });
      }
      return payload;
    },
    // avsc decodes records into classes of its own.
    decode: (data) => copyTree(type.fromBuffer(data), [], (leaf) => leaf),
  };
}

/** avsc's own long ends at 2⁵³. */
function longType(avro: typeof Avro): Avro.Type {
  return avro.types.LongType.__with({
    fromBuffer: (bytes: Buffer) => numberIfExact(bytes.readBigInt64LE()),
    toBuffer: (value: number | bigint) => Buffer.from(BigInt64Array.of(BigInt(value)).buffer),
    fromJSON: (value: number) => value,
    toJSON: Number,
    isValid: (value: unknown) =>
      Number.isSafeInteger(value) || (typeof value === 'bigint' && BigInt.asIntN(64, value) === value),
    compare: (a: number, b: number) => Math.sign(Number(BigInt(a) - BigInt(b))),
  });
}

function encode(type: Avro.Type, value: unknown): Buffer {
  const mistakes = type.isValid(value, { noUndeclaredFields: true }) ? [] : mistakesIn(type, value);
  // The encoder fills a missing field that has a default, and refuses one that has none.
  const wrong = mistakes.find(({ isMissing }) => !isMissing);
  if (wrong) throw new Error(wrong.text);
  try {
    return type.toBuffer(value);
  } catch (cause) {
    throw new Error(mistakes.map(({ text }) => text).join('; ') || messageOf(cause), { cause });
  }
}

const placeOf = (path: string[]): string => path.join('.') || 'the message';

function mistakesIn(type: Avro.Type, whole: unknown): { text: string; isMissing: boolean }[] {
  const mistakes: { text: string; isMissing: boolean }[] = [];
  const errorHook = (path: string[], value: unknown, expected: Avro.Type): void => {
    const place = placeOf(path);
    const declared = (expected as Avro.types.RecordType).fields as Avro.types.Field[] | undefined;
    const extra =
      declared &&
      isRecord(value) &&
      Object.keys(value).find((key) => !declared.some(({ name }) => name === key));
    if (extra) mistakes.push({ text: `${place} has the unknown field ${show(extra)}`, isMissing: false });
    else if (value === undefined) mistakes.push({ text: `${place} is missing`, isMissing: true });
    else
      mistakes.push({
        text: `${place} must be ${expected.toString()}, and is ${show(value)}`,
        isMissing: false,
      });
  };
  type.isValid(whole, { noUndeclaredFields: true, errorHook });
  return mistakes;
}

function copyTree(
  value: unknown,
  path: string[],
  mapLeaf: (leaf: unknown, path: string[]) => unknown,
): unknown {
  if (Array.isArray(value))
    return value.map((item, index) => copyTree(item, [...path, String(index)], mapLeaf));
  if (!isRecord(value)) return mapLeaf(value, path);
  return Object.fromEntries(
    Object.entries(value).map(([name, item]) => [name, copyTree(item, [...path, name], mapLeaf)]),
  );
}
