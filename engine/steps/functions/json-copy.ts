import { hasToJson, hidesContent } from '../../protocol/encoding/json-loss.js';

/** A cycle ends here too. */
const MAX_DEPTH = 32;

/** What parsing the value's JSON would give. Undefined unless it is made of nothing but JSON's own kinds. */
export function jsonCopyOf(value: unknown, depth = 0): unknown {
  if (typeof value === 'string' || typeof value === 'boolean' || value === null) return value;
  // JSON writes -0 as 0.
  if (typeof value === 'number') return Number.isFinite(value) ? value + 0 : undefined;
  if (typeof value !== 'object' || depth === MAX_DEPTH || hasToJson(value)) return undefined;
  if (Array.isArray(value)) return copyOfArray(value, depth);
  return Object.getPrototypeOf(value) === Object.prototype
    ? copyOfObject(value as Record<string, unknown>, depth)
    : undefined;
}

function copyOfArray(items: unknown[], depth: number): unknown[] | undefined {
  const copy: unknown[] = [];
  for (let index = 0; index < items.length; index++) {
    const item = jsonCopyOf(items[index], depth + 1);
    if (item === undefined) return undefined;
    copy.push(item);
  }
  return copy;
}

function copyOfObject(object: Record<string, unknown>, depth: number): object | undefined {
  const copy: Record<string, unknown> = {};
  let isEmpty = true;
  for (const name in object) {
    if (!Object.prototype.hasOwnProperty.call(object, name)) continue;
    const item = jsonCopyOf(object[name], depth + 1);
    if (item === undefined || name === '__proto__') return undefined;
    copy[name] = item;
    isEmpty = false;
  }
  return isEmpty && hidesContent(object) ? undefined : copy;
}
