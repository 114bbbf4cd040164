// Between users' values and avsc's, in which every value of a union but null is wrapped: `{ long: 5 }`.
import type Avro from 'avsc';
import { asBuffer } from '../support/bytes.js';
import { show } from '../support/errors.js';
import { checkText, isRecord, overflowsFloat } from './binary-values.js';

type Fields = Record<string, unknown>;

const isUnion = (type: Avro.Type): type is Avro.Type & { types: Avro.Type[] } =>
  type.typeName === 'union:wrapped';
const isArray = (type: Avro.Type): type is Avro.types.ArrayType => type.typeName === 'array';
const isMap = (type: Avro.Type): type is Avro.Type & { valuesType: Avro.Type } => type.typeName === 'map';
const hasFields = (type: Avro.Type): type is Avro.types.RecordType =>
  type.typeName === 'record' || type.typeName === 'error';
const takesObjects = (type: Avro.Type): boolean => hasFields(type) || isMap(type);

export const branchesOf = (type: Avro.Type): Avro.Type[] => (isUnion(type) ? type.types : [type]);

/** Checks the value, and copies it into avsc's form. Throws an Error with the path of the first mistake. */
export function encodableOf(type: Avro.Type, given: unknown, path: string): unknown {
  if (given === undefined) throw new Error(`${placeOf(path)} is missing`);
  const value = given instanceof Uint8Array ? asBuffer(given) : given;
  if (isUnion(type)) return encodableBranchOf(type, value, path);
  if (!hasKind(type, value)) throw mismatch(type, value, path);
  if (hasFields(type)) return encodableRecordOf(type, value as Fields, path);
  if (isArray(type))
    return [...(value as unknown[])].map((item, index) =>
      encodableOf(type.itemsType, item, pathTo(path, index)),
    );
  if (isMap(type)) {
    return mapFields(value as Fields, (item, key) => {
      checkText(key, `a key of ${placeOf(path)}`);
      // avsc would drop it when it decodes.
      if (key === '__proto__') throw new Error(`${placeOf(path)} cannot have the key __proto__`);
      return encodableOf(type.valuesType, item, pathTo(path, key));
    });
  }
  if (typeof value === 'string') checkText(value, placeOf(path));
  if (type.typeName === 'float' && overflowsFloat(value))
    throw new Error(`${placeOf(path)} is out of range for float`);
  return value;
}

/** Makes plain objects of avsc's own classes. A branch keeps its name only where objects could be confused. */
export function plainOf(type: Avro.Type, value: unknown): unknown {
  if (value === null) return null;
  if (isArray(type)) return (value as unknown[]).map((item) => plainOf(type.itemsType, item));
  if (isMap(type)) return mapFields(value as Fields, (item) => plainOf(type.valuesType, item));
  if (hasFields(type))
    return mapFields(value as Fields, (item, name) => plainOf(type.field(name).type, item));
  if (!isUnion(type)) return value;
  const [branch, inner] = namedBranchIn(type.types, value)!;
  const plain = plainOf(branch, inner);
  return type.types.filter(takesObjects).length > 1 ? { [branch.branchName!]: plain } : plain;
}

function encodableRecordOf(type: Avro.types.RecordType, record: Fields, path: string): Fields {
  const unknown = unknownFieldIn(type, record);
  if (unknown !== undefined) throw new Error(`${placeOf(path)} has the unknown field ${show(unknown)}`);
  const encodable: Fields = {};
  for (const field of type.fields) {
    const { name } = field;
    // The encoder puts the default in the place of undefined.
    encodable[name] = takesDefault(field, record)
      ? undefined
      : encodableOf(field.type, fieldIn(record, name), pathTo(path, name));
  }
  return encodable;
}

function encodableBranchOf(union: Avro.Type, value: unknown, path: string): unknown {
  const branches = branchesOf(union);
  const wrap = (branch: Avro.Type, inner: unknown): unknown => {
    const encodable = encodableOf(branch, inner, path);
    return encodable === null ? null : { [branch.branchName!]: encodable };
  };
  const candidates = branches.filter((branch) => hasKind(branch, value));
  const [first] = candidates;
  const named = namedBranchIn(branches, value);
  if (named && candidates.length !== 1) return wrap(...named);
  if (!first) throw mismatch(union, value, path);
  if (candidates.length > 1) {
    if (!isRecord(value)) return wrap(candidates.find((branch) => isExactIn(branch, value)) ?? first, value);
    const fitting = candidates.filter((branch) => hasShape(branch, value));
    if (fitting.length === 1) return wrap(fitting[0]!, value);
    throw new Error(
      `${placeOf(path)} must be wrapped in the name of its branch, as in { "${first.branchName}": … }, because it fits ${fitting.length} of ${namesOf(union)}`,
    );
  }
  try {
    return wrap(first, value);
  } catch (error) {
    // Beside a single record or map, `{ string: 'a' }` names a branch only if it is no such record or map.
    if (named) return wrap(...named);
    throw error;
  }
}

function namedBranchIn(branches: Avro.Type[], value: unknown): [Avro.Type, unknown] | undefined {
  const [only, other] = isRecord(value) ? Object.entries(value) : [];
  const branch = only && !other && branches.find(({ branchName }) => branchName === only[0]);
  return branch ? [branch, only[1]] : undefined;
}

/** Does not look inside an array or an object. */
function hasKind(type: Avro.Type, value: unknown): boolean {
  if (isArray(type)) return Array.isArray(value);
  return takesObjects(type) ? isRecord(value) : type.isValid(value);
}

const isExactIn = ({ typeName }: Avro.Type, value: unknown): boolean =>
  typeName !== 'float' || Math.fround(value as number) === value;

const hasShape = (type: Avro.Type, record: Fields): boolean =>
  !hasFields(type) ||
  (unknownFieldIn(type, record) === undefined &&
    type.fields.every((field) => fieldIn(record, field.name) !== undefined || takesDefault(field, record)));

const unknownFieldIn = ({ fields }: Avro.types.RecordType, record: Fields): string | undefined =>
  Object.keys(record).find((key) => record[key] !== undefined && !fields.some(({ name }) => name === key));

const fieldIn = (record: Fields, name: string): unknown =>
  Object.hasOwn(record, name) ? record[name] : undefined;

const takesDefault = (field: Avro.types.Field, record: Fields): boolean =>
  fieldIn(record, field.name) === undefined && field.defaultValue() !== undefined;

function mapFields(fields: Fields, map: (item: unknown, name: string) => unknown): Fields {
  const mapped: Fields = {};
  for (const name of Object.keys(fields)) mapped[name] = map(fields[name], name);
  return mapped;
}

const pathTo = (path: string, step: string | number): string => (path ? `${path}.${step}` : String(step));
const placeOf = (path: string): string => path || 'the message';

const namesOf = (type: Avro.Type): string =>
  branchesOf(type)
    .map(({ branchName }) => `"${branchName}"`)
    .join(' or ');

function mismatch(type: Avro.Type, value: unknown, path: string): Error {
  const expected =
    type.typeName === 'enum' || type.typeName === 'fixed' ? JSON.stringify(type.schema()) : namesOf(type);
  return new Error(`${placeOf(path)} must be ${expected}, and is ${show(value)}`);
}
