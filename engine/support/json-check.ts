// JSON.parse builds every value, which takes longer than storing the line does. A regular expression that
// spells out JSON's grammar builds nothing. It only ever accepts: JSON.parse decides on whatever it does not.
import { messageOf } from './errors.js';

/** Each level doubles the pattern, and V8 stops optimising one of more than 20 kB. */
const PATTERN_DEPTH = 5;
/** Matching takes stack in proportion to the length. */
const MAX_MATCHED_BYTES = 1024 * 1024;

const GAP = String.raw`[ \t\r]*`;
const PLAIN = String.raw`[^"\\\x00-\x1f]*`;
const STRING = String.raw`"${PLAIN}(?:\\(?:["\\/bfnrt]|u[\da-fA-F]{4})${PLAIN})*"`;
const SCALAR = String.raw`${STRING}|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?|true|false|null`;

/** The next character always decides between the alternatives, so a mismatch takes linear time. */
function valuePattern(depth: number, gap: string): string {
  if (depth === 0) return `(?:${SCALAR})`;
  const value = valuePattern(depth - 1, gap) + gap;
  const object = String.raw`\{${gap}(?:${STRING}${gap}:${gap}${value}(?:,${gap}(?=")|(?=\})))*\}`;
  const array = String.raw`\[${gap}(?:${value}(?:,${gap}(?![\] \t\r])|(?=\])))*\]`;
  return `(?:${SCALAR}|${object}|${array})`;
}

const linePattern = (gap: string): RegExp =>
  new RegExp(String.raw`${gap}${valuePattern(PATTERN_DEPTH, gap)}${GAP}(?![^\n])`, 'y');

/** Most NDJSON has no spaces between its tokens, and not looking for them is faster. */
const COMPACT_LINE = linePattern('');
const SPACED_LINE = linePattern(GAP);

/** Says why the line from `start` to `end` is not JSON, if it is not. */
export type JsonCheck = (start: number, end: number) => string | undefined;

/** `bytes` holds whole lines. Whether they are UTF-8 is not checked here. */
export function jsonCheckOf(bytes: Buffer, latin1?: string): JsonCheck {
  // In Latin-1, positions in the text are positions in the bytes.
  const text = bytes.length <= MAX_MATCHED_BYTES ? (latin1 ?? bytes.toString('latin1')) : '';
  return (start, end) => {
    COMPACT_LINE.lastIndex = start;
    if (COMPACT_LINE.test(text)) return undefined;
    SPACED_LINE.lastIndex = start;
    if (SPACED_LINE.test(text)) return undefined;
    return jsonProblemOf(bytes.toString('utf8', start, end));
  };
}

export function jsonProblemOf(text: string): string | undefined {
  try {
    JSON.parse(text);
    return undefined;
  } catch (error) {
    return `not JSON (${messageOf(error)})`;
  }
}
