/** A section that keeps its records as JSON, and saves when the test says so. */
export function memorySection() {
  const texts = new Map();
  const savers = new Set();
  return {
    keys: () => [...texts.keys()],
    records: (key) => (texts.get(key) ?? []).map((text) => JSON.parse(text)),
    put: (key, record) => texts.set(key, [JSON.stringify(record)]),
    append: (key, record) => texts.get(key).push(JSON.stringify(record)),
    delete: (key) => texts.delete(key),
    touch: (saver) => savers.add(saver),
    save() {
      for (const saver of savers) saver.save();
      savers.clear();
    },
  };
}
