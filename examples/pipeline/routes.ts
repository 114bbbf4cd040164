/** Where the function sends each record. It is fixed before the run, so that all threads agree. */
export interface Routes {
  field: string | undefined;
  /** Station names, for the field's commonest values. */
  byValue: Map<unknown, string>;
  fallback: string;
}

const MAX_ROUTES = 7;
const MAX_NAME_LENGTH = 32;
const FALLBACK = 'to.other';
/** Names of fields that tell what kind of record it is, the likeliest first. */
const KIND_NAMES = [/^type$/i, /type$/i, /^(?:kind|event|action|category|level|severity|status|method)$/i];

/** Routes by a field like `type`, or else by the one whose commonest values cover most of the sample. */
export function chooseRoutes(sample: Buffer[]): Routes {
  const [best] = [...countValues(sample)]
    .map(([field, counts]) => candidateOf(field, counts, sample.length))
    .filter(({ score }) => score > 0)
    .sort((a, b) => b.score - a.score);

  const byValue = new Map<unknown, string>();
  for (const value of best?.values ?? [])
    byValue.set(value, stationFor(value, [FALLBACK, ...byValue.values()]));
  return { field: best?.field, byValue, fallback: FALLBACK };
}

function candidateOf(field: string, counts: Map<unknown, number>, sampleLength: number) {
  const commonest = [...counts].sort(([, a], [, b]) => b - a).slice(0, MAX_ROUTES);
  const covered = commonest.reduce((sum, [, count]) => sum + count, 0);
  const share = covered / sampleLength;
  const nameRank = KIND_NAMES.findIndex((pattern) => pattern.test(field));
  // A constant divides nothing, and an id never repeats.
  const divides = counts.size > 1 && covered > commonest.length;
  const score = nameRank >= 0 ? share * 2 ** (KIND_NAMES.length - nameRank) : divides ? share : 0;
  return { field, values: commonest.map(([value]) => value), score };
}

/** How often each top-level field has each value, objects and null aside. */
function countValues(sample: Buffer[]): Map<string, Map<unknown, number>> {
  const fields = new Map<string, Map<unknown, number>>();
  for (const [field, value] of sample.flatMap(fieldsOf)) {
    if (typeof value === 'object') continue;
    const counts = fields.get(field) ?? new Map<unknown, number>();
    fields.set(field, counts.set(value, (counts.get(value) ?? 0) + 1));
  }
  return fields;
}

function fieldsOf(line: Buffer): [string, unknown][] {
  try {
    const record: unknown = JSON.parse(line.toString());
    return typeof record === 'object' && record && !Array.isArray(record) ? Object.entries(record) : [];
  } catch {
    // The schema reports it.
    return [];
  }
}

function stationFor(value: unknown, taken: string[]): string {
  const words = String(value)
    .slice(0, MAX_NAME_LENGTH)
    .normalize('NFD')
    .replaceAll(/\p{M}/gu, '')
    .toLowerCase()
    .match(/[a-z0-9]+/g);
  const name = `to.${words?.join('-') ?? 'value'}`;
  // No other name has a second dot.
  return taken.includes(name) ? `${name}.${taken.length}` : name;
}
