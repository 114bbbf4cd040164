import type Avro from 'avsc';
import { asBuffer } from '../support/bytes.js';
import { messageOf } from '../support/errors.js';
import { branchesOf, encodableOf, plainOf } from './avro-values.js';
import { isRecord, numberIfExact, objectIn } from './binary-values.js';
import { type Codec, load, parseSchemaJson } from './codec.js';

export function avroCodec(content: string): Codec {
  const avro = load<typeof Avro>('avsc');
  const long = longType(avro);
  const type = avro.Type.forSchema(parseSchemaJson(content) as Avro.Schema, {
    // avsc would pick a branch by JavaScript type alone, which cannot tell a long from a double.
    wrapUnions: true,
    typeHook: (schema: unknown) => ((isRecord(schema) ? schema.type : schema) === 'long' ? long : undefined),
  });

  const fromValue = (value: unknown): Buffer => type.toBuffer(encodableOf(type, value, ''));
  const takesText = (text: string): boolean => branchesOf(type).some((branch) => branch.isValid(text));

  return {
    fromValue,
    fromPayload(payload) {
      if (typeof payload === 'string')
        return fromValue(takesText(payload) ? payload : (objectIn(payload) ?? payload));
      const value = objectIn(payload);
      if (value) return fromValue(value);
      try {
        type.fromBuffer(asBuffer(payload));
      } catch (cause) {
        throw new Error(`it is not in Avro's binary encoding (${messageOf(cause)})`, { cause });
      }
      return payload;
    },
    decode: (data) => plainOf(type, type.fromBuffer(data)),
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
