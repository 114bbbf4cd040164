// What `memphis-functions` resolves to on the pool.
import { createFunction } from './memphis-event.js';

export const memphis = { createFunction };
export { createFunction };
export default { memphis, createFunction };
