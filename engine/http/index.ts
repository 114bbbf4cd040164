export { gateway } from './gateway.js';
export { serve } from './serve.js';

export type { Gateway } from './gateway.js';
export type { GatewayOptions, ServeOptions } from './options.js';
export type { HttpServer } from './serve.js';
export type * from './wire.js';
