import type { Column } from '../live/history.js';

const LENGTH = 48;
const STEP = 2;
const HEIGHT = 22;

export function Sparkline({ values }: { values: Column }) {
  const recent = values.slice(-LENGTH).filter((value) => value !== null);
  const top = Math.max(0, ...recent);
  if (top === 0) return null;
  const points = recent.map(
    (value, index) => `${(LENGTH - recent.length + index) * STEP},${(HEIGHT * (1 - value / top)).toFixed(1)}`,
  );
  return (
    <svg class="sparkline" width={LENGTH * STEP} height={HEIGHT} aria-hidden="true">
      <polyline points={points.join(' ')} />
    </svg>
  );
}
