import type Protobuf from 'protobufjs';
import { messageOf, show } from '../support/errors.js';
import { checkText, isRecord, numberIfExact, objectIn, overflowsFloat } from './binary-values.js';
import { type Codec, load } from './codec.js';
import { addImports } from './protobuf-imports.js';

type Fields = Record<string, unknown>;

const UINT32 = [0n, 2n ** 32n] as const;
const INT32 = [-(2n ** 31n), 2n ** 31n] as const;
const UINT64 = [0n, 2n ** 64n] as const;
const INT64 = [-(2n ** 63n), 2n ** 63n] as const;
const INTEGER_RANGES: Record<string, readonly [bigint, bigint] | undefined> = {
  int32: INT32,
  sint32: INT32,
  sfixed32: INT32,
  uint32: UINT32,
  fixed32: UINT32,
  int64: INT64,
  sint64: INT64,
  sfixed64: INT64,
  uint64: UINT64,
  fixed64: UINT64,
};

export function protobufCodec(content: string, messageName: string): Codec {
  const protobuf = load<typeof Protobuf>('protobufjs');
  const type = messageTypeOf(protobuf, content, messageName);

  const fromValue = (value: unknown): Uint8Array => {
    const prepared = mapMessage(type, value, '', prepareScalar);
    const mistake = type.verify(prepared);
    if (mistake) throw new Error(mistake);
    return type.encode(prepared).finish();
  };
  const prepareScalar = (field: Protobuf.Field, value: unknown, path: string): unknown => {
    if (!(field.resolvedType instanceof protobuf.Enum)) return checkedScalar(field.type, value, path);
    return typeof value === 'string' ? (field.resolvedType.values[value] ?? value) : value;
  };

  return {
    fromValue,
    fromPayload(payload) {
      const value = objectIn(payload);
      if (value) return fromValue(value);
      if (typeof payload === 'string')
        throw new Error(`it is a string, and a ${type.name} is an object or its encoded bytes`);
      try {
        type.decode(payload);
      } catch (cause) {
        throw new Error(`it is not an encoded ${type.name} (${messageOf(cause)})`, { cause });
      }
      return payload;
    },
    decode(data) {
      const decoded = type.toObject(type.decode(data), { defaults: true, longs: BigInt });
      return mapMessage(type, decoded, '', (_, value) =>
        typeof value === 'bigint' ? numberIfExact(value) : value,
      );
    },
  };
}

/** protobufjs would silently change a value that does not fit, and takes no BigInt. */
function checkedScalar(type: string, value: unknown, path: string): unknown {
  if (typeof value === 'string') checkText(value, path);
  if (type === 'float' && overflowsFloat(value)) throw new Error(`${path} is out of range for float`);
  if (type === 'bytes' && !(value instanceof Uint8Array) && !isBase64(value))
    throw new Error(`${path} must be bytes, or base64`);
  const range = INTEGER_RANGES[type];
  if (range && type.endsWith('64') && isRecord(value))
    return checkedScalar(type, integerOfLong(value, range[0] === 0n, path), path);
  if (
    !range ||
    !(typeof value === 'bigint' || Number.isInteger(value) || (type.endsWith('64') && isDigits(value)))
  )
    return value;
  const integer = BigInt(value as number);
  if (integer < range[0] || integer >= range[1]) throw new Error(`${path} is out of range for ${type}`);
  if (Number.isSafeInteger(Number(integer))) return Number(integer);
  if (typeof value === 'number')
    throw new Error(`${path} is too large to be exact as a number. Give a BigInt, or its digits as a string`);
  return { low: Number(BigInt.asIntN(32, integer)), high: Number(BigInt.asIntN(32, integer >> 32n)) };
}

/** The two halves of a `Long`, which protobufjs's own decoder gives. */
function integerOfLong(long: Fields, isUnsignedField: boolean, path: string): bigint {
  const { low, high, unsigned = isUnsignedField } = long;
  if (!isHalf(low) || !isHalf(high)) throw new Error(`${path} must be an integer, and is ${show(long)}`);
  const bits = (BigInt(high >>> 0) << 32n) | BigInt(low >>> 0);
  return unsigned ? bits : BigInt.asIntN(64, bits);
}

const isHalf = (value: unknown): value is number =>
  typeof value === 'number' && (value === (value | 0) || value === value >>> 0);
const isDigits = (value: unknown): value is string => typeof value === 'string' && /^-?\d{1,20}$/.test(value);
const isBase64 = (value: unknown): boolean =>
  typeof value === 'string' && Buffer.from(value, 'base64').toString('base64') === value;

function messageTypeOf(protobuf: typeof Protobuf, content: string, messageName: string): Protobuf.Type {
  const parsed = protobuf.parse(content);
  const { root, package: packageName } = parsed;
  const namespace = (packageName ? root.lookup(packageName) : root) as Protobuf.Namespace;
  const first = namespace.nestedArray.find((item) => item instanceof protobuf.Type);
  addImports(protobuf, parsed);
  root.resolveAll();
  if (messageName) return root.lookupType(messageName);
  if (!first) throw new Error('it defines no message');
  return first;
}

/** Copies a message with each scalar mapped. Refuses a field that the type lacks, which encoding would drop. */
function mapMessage(
  type: Protobuf.Type,
  message: unknown,
  path: string,
  mapScalar: (field: Protobuf.Field, value: unknown, path: string) => unknown,
): Fields {
  if (!isRecord(message))
    throw new Error(
      `${path || 'the message'} must be an object with the fields of ${type.name}, and is ${show(message)}`,
    );
  const mapped: Fields = {};
  for (const [name, value] of Object.entries(message)) {
    const field = Object.hasOwn(type.fields, name) ? type.fields[name] : undefined;
    const fieldPath = path ? `${path}.${name}` : name;
    if (value === undefined) continue;
    if (!field)
      throw new Error(
        `${fieldPath} is not a field of ${type.name}, which has: ${Object.keys(type.fields).join(', ')}`,
      );
    const nested = field.resolvedType && 'fields' in field.resolvedType ? field.resolvedType : undefined;
    const mapOne = (item: unknown): unknown =>
      nested ? mapMessage(nested, item, fieldPath, mapScalar) : mapScalar(field, item, fieldPath);
    if (value === null) mapped[name] = null;
    else if (field.map) {
      if (!isRecord(value)) throw new Error(`${fieldPath} must be a plain object, and is ${show(value)}`);
      const { keyType } = field as unknown as Protobuf.MapField;
      for (const key of Object.keys(value)) {
        checkText(key, `a key of ${fieldPath}`);
        if (isDigits(key)) checkedScalar(keyType, BigInt(key), `${fieldPath}.${key}`);
        // protobufjs would take any eight characters for the bytes of a 64-bit key.
        else if (INTEGER_RANGES[keyType])
          throw new Error(`${fieldPath} has the key ${show(key)}, which is no ${keyType}`);
      }
      mapped[name] = Object.fromEntries(Object.entries(value).map(([key, item]) => [key, mapOne(item)]));
    } else mapped[name] = field.repeated && Array.isArray(value) ? value.map(mapOne) : mapOne(value);
  }
  return mapped;
}
