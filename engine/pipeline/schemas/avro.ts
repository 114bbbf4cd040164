import type Avro from 'avsc';
import { isPlainData } from '../../backend/encoding.js';
import { asBuffer } from '../../support/bytes.js';
import { messageOf, show } from '../../support/errors.js';
import { type Codec, jsonObjectIn, load, parseSchemaJson } from './codec.js';

export function avroCodec(content: string): Codec {
  const type = load<typeof Avro>('avsc').Type.forSchema(parseSchemaJson(content) as Avro.Schema);

  const fromValue = (value: unknown): Buffer => {
    const mistakes = type.isValid(value, { noUndeclaredFields: true }) ? [] : mistakesIn(type, value);
    // The encoder fills a missing field that has a default, and refuses one that has none.
    const wrong = mistakes.find(({ isMissing }) => !isMissing);
    if (wrong) throw new Error(wrong.text);
    try {
      return type.toBuffer(value);
    } catch (cause) {
      throw new Error(mistakes.map(({ text }) => text).join('; ') || messageOf(cause), { cause });
    }
  };

  return {
    fromValue,
    fromPayload(payload) {
      const value = jsonObjectIn(payload) ?? (typeof payload === 'string' ? payload : undefined);
      if (value !== undefined) return fromValue(value);
      try {
        type.fromBuffer(asBuffer(payload as Uint8Array));
      } catch (cause) {
        throw new Error(`it is not in Avro's binary encoding (${messageOf(cause)})`, { cause });
      }
      return payload;
    },
    decode: (data) => plain(type.fromBuffer(data)),
  };
}

function mistakesIn(type: Avro.Type, whole: unknown): { text: string; isMissing: boolean }[] {
  const mistakes: { text: string; isMissing: boolean }[] = [];
  const errorHook = (path: string[], value: unknown, expected: Avro.Type): void => {
    const place = path.join('.') || 'the message';
    const declared = (expected as Avro.types.RecordType).fields as Avro.types.Field[] | undefined;
    const extra =
      declared &&
      isPlainData(value) &&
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

/** avsc decodes records into classes of its own. */
function plain(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(plain);
  if (typeof value !== 'object' || value === null || Buffer.isBuffer(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([name, item]) => [name, plain(item)]));
}
