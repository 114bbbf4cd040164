import Module from 'node:module';
import * as sdk from './sdk.js';

const SDK_NAME = 'memphis-functions';

let isInstalled = false;

/** Makes this thread's `require` and `import` of the SDK give this package's version of it. */
export function aliasSdk(): void {
  if (isInstalled) return;
  isInstalled = true;

  const { prototype } = Module;
  // oxlint-disable-next-line typescript/unbound-method -- called with its receiver below
  const { require } = prototype;
  prototype.require = function (this: Module, name: string): unknown {
    return name === SDK_NAME ? sdk.default : require.call(this, name);
  } as typeof require;

  const sdkUrl = import.meta.url.replace('sdk-alias.', 'sdk.');
  const hook = `export const resolve = (name, context, next) =>
    next(name === ${JSON.stringify(SDK_NAME)} ? ${JSON.stringify(sdkUrl)} : name, context);`;
  Module.register(`data:text/javascript,${encodeURIComponent(hook)}`);
}
