import type { Rig } from './contender.js';
import type * as handlers from './handlers.js';

export type HandlerName = Exclude<keyof typeof handlers, 'setup'>;

export function poolHandler({ tally }: Rig, name: HandlerName) {
  const inputs: handlers.Inputs = { tally: tally.memory };
  return { module: new URL('./handlers.js', import.meta.url), export: name, inputs };
}

export async function drainOnPool(rig: Rig): Promise<void> {
  await rig.consumer.consume(poolHandler(rig, 'read'));
  await rig.consumer.idle();
}
