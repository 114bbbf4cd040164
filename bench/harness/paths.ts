import { join } from 'node:path';

export const sourceDir = join(import.meta.dirname, '..');
export const compiledDir = join(sourceDir, 'dist');
export const defaultDataDir = join(sourceDir, 'data');
