// The function, on the pool. It wraps each record with its line number, and names its destination in a header.
/** @import { StationFunction } from 'ringstation' */
/** @import { Routes } from './routes.js' */

/** @type {StationFunction<Record<string, unknown>, Routes>} */
export default function label(record, headers, { field, byValue, fallback }) {
  const destination = (field !== undefined && byValue.get(record[field])) || fallback;
  return { processedMessage: { line: Number(headers.line), record }, processedHeaders: { destination } };
}
