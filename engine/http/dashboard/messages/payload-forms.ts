// The ways to read a payload.
import type { WirePayload } from '../../wire.js';

const HEX_ROW_BYTES = 16;
/** Deeper levels are indented no further, or the text would grow with the square of the depth. */
const MAX_INDENT = 24;
const JSON_TOKEN = /"(?:[^"\\]|\\.)*"(\s*:)?|\{\s*\}|\[\s*\]|[{}[\],]|[^\s{}[\],]+/g;

interface JsonPiece {
  kind: 'key' | 'string' | 'literal' | 'punctuation';
  text: string;
}

export function bytesOf({ message, encoding }: WirePayload): Uint8Array<ArrayBuffer> {
  if (encoding === 'utf8') return new TextEncoder().encode(message);
  return Uint8Array.from(atob(message), (character) => character.charCodeAt(0));
}

export const hexOf = (bytes: Uint8Array): string =>
  Array.from(bytes, (byte) => byte.toString(16).padStart(2, '0')).join(' ');

export function hexDump(bytes: Uint8Array): string {
  const rows = [];
  for (let offset = 0; offset < bytes.length; offset += HEX_ROW_BYTES) {
    const row = bytes.subarray(offset, offset + HEX_ROW_BYTES);
    const letters = String.fromCharCode(...row).replaceAll(/[^ -~]/g, '.');
    rows.push(`${offset.toString(16).padStart(8, '0')}  ${hexOf(row).padEnd(HEX_ROW_BYTES * 3)} ${letters}`);
  }
  return rows.join('\n');
}

export function isJson({ message, encoding, truncated }: WirePayload): boolean {
  if (encoding !== 'utf8' || truncated) return false;
  try {
    JSON.parse(message);
    return true;
  } catch {
    return false;
  }
}

/** Changes only the spacing. Parsing and printing would round large numbers and drop repeated keys. */
export function indentJson(json: string): JsonPiece[] {
  let depth = 0;
  const newLine = (step: number) => `\n${'  '.repeat(Math.min(MAX_INDENT, (depth += step)))}`;
  return Array.from(json.matchAll(JSON_TOKEN), ([token, colon]): JsonPiece => {
    if (colon) return { kind: 'key', text: `${token.slice(0, -colon.length)}: ` };
    if (token.startsWith('"')) return { kind: 'string', text: token };
    if (token === '{' || token === '[') return { kind: 'punctuation', text: token + newLine(1) };
    if (token === '}' || token === ']') return { kind: 'punctuation', text: newLine(-1) + token };
    if (token === ',') return { kind: 'punctuation', text: token + newLine(0) };
    return { kind: 'literal', text: token.replaceAll(/\s/g, '') };
  });
}
