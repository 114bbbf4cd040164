export const fixture = (name) => new URL(`fixtures/${name}`, import.meta.url);
export const sharedCounter = () => new Int32Array(new SharedArrayBuffer(4));
