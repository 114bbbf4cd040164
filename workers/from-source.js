// Starts a thread from the TypeScript source, for tests and development: a thread does not inherit the
// loader of its parent. The query names the thread; Piscina drops it, so none means a pool thread.
import { register as registerCommonJs } from 'tsx/cjs/api';
import { register } from 'tsx/esm/api';

register();
registerCommonJs();
const thread = await import(`./${new URL(import.meta.url).search.slice(1) || 'pool-thread'}.ts`);

export default thread.default;
