import type { Contender } from '../../harness/contender.js';
import { ringstation, type Setup } from '../../ringstation/contender.js';
import { withAsyncProduce } from '../../ringstation/feeds.js';
import { endToEnd } from '../../ringstation/rounds.js';

/**
 * The base case, but for what `change` says. `messages` is for the usual volume, and the matrix scales it.
 * A name has no comma, which `--only` would take for the end of it.
 */
export function cell(name: string, change: Partial<Setup> = {}): Contender {
  return ringstation({ name, round: endToEnd(withAsyncProduce), ...change });
}
