// Prints what importing the package has started.
import { createHook } from 'node:async_hooks';

const started = [];
const listened = process.eventNames();
createHook({
  init: (_id, type) => /WORKER|MESSAGEPORT|Timeout|PROCESS|TCP/.test(type) && started.push(type),
}).enable();

await import('ringstation');
await new Promise(setImmediate);
started.push(...process.eventNames().filter((name) => !listened.includes(name)));
console.log(JSON.stringify(started));
