// Most messages repeat the header names of earlier ones, and many of their values. That JSON is kept in whole
// strings, because every piece that a text is joined from costs as much again when the text is encoded.

interface KnownHeader {
  /** All that comes before the value's own characters. */
  readonly opening: string;
  lastValue: string | undefined;
  /** Set once that value has come twice in a row. */
  json: string | undefined;
}

const MAX_KNOWN_NAMES = 256;
const MAX_KNOWN_LENGTH = 256;
const NEEDS_ESCAPING = /[^ !#-[\]-\ud7ff]/;

const firstHeaders = new Map<string, KnownHeader>();
const laterHeaders = new Map<string, KnownHeader>();

/** One member of a JSON object, with the brace or comma in front of it. */
export function headerJson(isFirst: boolean, name: string, value: string): string {
  const known = isFirst ? firstHeaders : laterHeaders;
  let header = known.get(name);
  if (!header) {
    const opening = `${isFirst ? '{' : ','}"${escaped(name)}":"`;
    const isKept = known.size < MAX_KNOWN_NAMES && name.length <= MAX_KNOWN_LENGTH;
    header = { opening: isKept ? structuredClone(opening) : opening, lastValue: undefined, json: undefined };
    if (isKept) known.set(name, header);
  }
  if (value === header.lastValue) return (header.json ??= [header.opening, escaped(value), '"'].join(''));
  header.lastValue = value.length <= MAX_KNOWN_LENGTH ? value : undefined;
  header.json = undefined;
  return `${header.opening}${escaped(value)}"`;
}

/** JSON.stringify takes several times as long to start as this takes in all. */
function escaped(text: string): string {
  return NEEDS_ESCAPING.test(text) ? JSON.stringify(text).slice(1, -1) : text;
}
