// JSON.parse builds every value, which takes longer than storing the line does. A regular expression that
// spells out JSON's grammar builds nothing. It only ever accepts: JSON.parse decides on whatever it does not.
import { messageOf } from './errors.js';

/** Each level doubles the pattern, and V8 stops optimising one of more than 20 kB. */
const PATTERN_DEPTH = 5;
/** Matching takes stack in proportion to the length. */
const MAX_MATCHED_BYTES = 1024 * 1024;
/** One match covers this much, because starting one costs a quarter of what a short line does. */
const WINDOW_BYTES = 8 * 1024;

const PLAIN = String.raw`[^"\\\x00-\x1f]*`;
const STRING = String.raw`"${PLAIN}(?:\\(?:["\\/bfnrt]|u[\da-fA-F]{4})${PLAIN})*"`;
const SCALAR = String.raw`${STRING}|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?|true|false|null`;

/** The next character always decides between the alternatives, so a mismatch takes linear time. */
function valuePattern(depth: number, gap: string): string {
  if (depth === 0) return `(?:${SCALAR})`;
  const value = valuePattern(depth - 1, gap) + gap;
  const object = String.raw`\{${gap}(?:${STRING}${gap}:${gap}${value}(?:,${gap}(?=")|(?=\})))*\}`;
  const array = String.raw`\[${gap}(?:${value}(?:,${gap}(?![\] \t\r\n])|(?=\])))*\]`;
  return `(?:${SCALAR}|${object}|${array})`;
}

/** Most JSON has no spaces between its tokens, and not looking for them is faster. So that pattern is first. */
function runPatterns(separator: string, gap: string): RegExp[] {
  return ['', gap].map(
    (inner) => new RegExp(`(?:${inner}${valuePattern(PATTERN_DEPTH, inner)}${gap}(?:${separator}|$))*`, 'y'),
  );
}

const RUN_PATTERNS = {
  '\n': runPatterns('\n', String.raw`[ \t\r]*`),
  ',': runPatterns(',', String.raw`[ \t\r\n]*`),
};

/** What stands between the items of a text: it is NDJSON, or the inside of an array. */
export type JsonSeparator = keyof typeof RUN_PATTERNS;

/**
 * Tells whether the item from `start` to `end` is surely JSON. False proves nothing. Ask for the items in order.
 * In Latin-1, positions in the text are positions in the bytes. Whether those are UTF-8 is not checked here.
 */
export function quickJsonCheckOf(
  latin1: string,
  separator: JsonSeparator,
): (start: number, end: number) => boolean {
  let windowEnd = 0;
  let provenEnd = 0;
  const prove = (start: number, end: number): boolean => {
    if (end - start > MAX_MATCHED_BYTES) return false;
    if (end > windowEnd) windowEnd = Math.max(end, latin1.lastIndexOf(separator, start + WINDOW_BYTES));
    const window = latin1.slice(start, windowEnd);
    for (const pattern of RUN_PATTERNS[separator]) {
      pattern.lastIndex = 0;
      pattern.test(window);
      provenEnd = start + pattern.lastIndex;
      if (end <= provenEnd) return true;
    }
    return false;
  };
  return (start, end) => start < end && (end <= provenEnd || prove(start, end));
}

export function jsonProblemOf(text: string): string | undefined {
  try {
    JSON.parse(text);
    return undefined;
  } catch (error) {
    return `not JSON (${messageOf(error)})`;
  }
}
