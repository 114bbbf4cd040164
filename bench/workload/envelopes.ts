import { range } from './batches.js';

export function cyclingKeys(keyCount: number): (index: number) => string {
  const keys = range(0, keyCount, (index) => `customer-${index}`);
  return (index) => keys[index % keyCount]!;
}

export function threeHeaders(index: number): Record<string, string> {
  return { 'content-type': 'application/json', source: 'checkout', 'trace-id': `trace-${index}` };
}
