// Most messages repeat the header names of earlier ones, and many of their values. That JSON is kept in whole
// strings, because every piece that a text is joined from costs as much again when the text is encoded.

interface KnownHeader {
  /** All that comes before the value's own characters. */
  readonly opening: string;
  /** A value that it has had, and its whole member. */
  sample: { value: string; json: string } | undefined;
  missesUntilSample: number;
}

const MAX_KNOWN_NAMES = 256;
const MAX_KNOWN_LENGTH = 256;
const MISSES_PER_SAMPLE = 256;
const NEEDS_ESCAPING = /[^ !#-[\]-\ud7ff]/;

const firstHeaders = new Map<string, KnownHeader>();
const laterHeaders = new Map<string, KnownHeader>();

/** One member of a JSON object, with the brace or comma in front of it. */
export function headerJson(isFirst: boolean, name: string, value: string): string {
  const known = isFirst ? firstHeaders : laterHeaders;
  let header = known.get(name);
  if (!header) {
    const opening = `${isFirst ? '{' : ','}"${escaped(name)}":"`;
    if (known.size >= MAX_KNOWN_NAMES || name.length > MAX_KNOWN_LENGTH) return memberOf(opening, value);
    known.set(
      name,
      (header = { opening: structuredClone(opening), sample: undefined, missesUntilSample: 0 }),
    );
  }
  if (header.sample?.value === value) return header.sample.json;
  const json = memberOf(header.opening, value);
  if (value.length <= MAX_KNOWN_LENGTH && header.missesUntilSample-- === 0) {
    // The copy also lets go of any larger text that the value is a slice of.
    header.sample = structuredClone({ value, json });
    header.missesUntilSample = MISSES_PER_SAMPLE;
  }
  return json;
}

const memberOf = (opening: string, value: string): string => `${opening}${escaped(value)}"`;

/** JSON.stringify takes several times as long to start as this takes in all. */
function escaped(text: string): string {
  return NEEDS_ESCAPING.test(text) ? JSON.stringify(text).slice(1, -1) : text;
}
