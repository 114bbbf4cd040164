/** If the first bytes of a file show that it is not NDJSON, says what it is and how to convert it. */
export function describeOtherFormat(head: Buffer): string | undefined {
  const start = head.toString('latin1', 0, 4);
  if (start.startsWith('\u001f\u008b')) return 'is compressed with gzip. Unpack it first.';
  // Without a byte order mark, it shows in the zero bytes of its ASCII characters.
  if (/^(?:\xff\xfe|\xfe\xff)/.test(start) || (head[0] === 0) !== (head[1] === 0))
    return 'is UTF-16 or UTF-32 text, or binary. Save it as UTF-8.';

  const text = head.toString().trim();
  if (!text.includes('\n') && /[}\]]\r+[{[]/.test(text))
    return 'ends its lines with CR alone. Save it with LF or CRLF line endings.';

  const [firstLine = '', secondLine] = text.split('\n', 2);
  if (secondLine !== undefined && isJson(firstLine)) return undefined;
  if (/^\[\s*(?:[{["\]]|[-\d.]+\s*,)/.test(text))
    return "is one JSON array, and NDJSON has one value a line. Convert it with: jq -c '.[]'";
  if (firstLine.trim() === '{')
    return 'is JSON spread over several lines, and NDJSON has one value a line. Convert it with: jq -c .';
  return undefined;
}

function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}
