// What the first bytes of a file show about it. Each description says what the file is, and how to convert it.
import { jsonProblemOf } from '../../support/json-check.js';

const JSON_ARRAY_START = /^\[\s*(?:[{["\]]|-?[\d.]+\s*,)/;

export function describeOtherThanText(head: Buffer): string | undefined {
  const start = head.toString('latin1', 0, 4);
  if (start.startsWith('\u001f\u008b')) return 'is compressed with gzip. Unpack it first.';
  // Without a byte order mark, it shows in the zero bytes of its ASCII characters.
  if (/^(?:\xff\xfe|\xfe\xff)/.test(start) || start.includes('\0'))
    return 'is UTF-16 or UTF-32 text, or binary. Save it as UTF-8.';
  if (!head.includes('\n') && /\r[^\r]/.test(head.toString('latin1')))
    return 'ends its lines with CR alone. Save it with LF or CRLF line endings.';
  return undefined;
}

export function describeOtherThanNdjson(head: Buffer): string | undefined {
  const text = head.toString().trim();
  const [firstLine = '', secondLine] = text.split('\n', 2);
  if (secondLine !== undefined && !jsonProblemOf(firstLine)) return undefined;
  if (JSON_ARRAY_START.test(text))
    return "is one JSON array, and NDJSON has one value a line. Convert it with: jq -c '.[]'";
  if (firstLine.trim() === '{')
    return 'is JSON spread over several lines, and NDJSON has one value a line. Convert it with: jq -c .';
  return undefined;
}

/** False for log lines such as `[INFO] started`. */
export function startsLikeJson(head: Buffer): boolean {
  const text = head.toString().trimStart();
  return text.startsWith('{') || JSON_ARRAY_START.test(text);
}
