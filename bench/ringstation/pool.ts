import type { Rig } from './contender.js';
import type * as handlers from './handlers.js';

export type HandlerName = Exclude<keyof typeof handlers, 'setup'>;

export function poolHandler(
  { tally }: Pick<Rig, 'tally'>,
  name: HandlerName,
  more?: Omit<handlers.Inputs, 'tally'>,
) {
  const inputs: handlers.Inputs = { tally: tally.memory, ...more };
  return { module: new URL('./handlers.js', import.meta.url), export: name, inputs };
}

export async function drainOnPool(rig: Rig, handler: HandlerName = 'read'): Promise<void> {
  await rig.consumer.consume(poolHandler(rig, handler));
  await rig.consumer.idle();
}
