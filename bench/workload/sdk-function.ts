import { memphis } from 'memphis-functions';
import type { FunctionEvent } from 'ringstation';
import { mark } from './functions.js';

export const handler = (event: FunctionEvent) => memphis.createFunction(event, mark);
