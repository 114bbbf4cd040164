import { join } from 'node:path';
import { SchemaRegistry, type SavedSchemas } from '../../../broker/schema-registry.js';
import { exists } from '../../../log/file-header.js';
import type { Volume } from '../../../log/volume.js';
import { readJsonFile, writeJsonFile } from './json-file.js';

export function schemasIn(volume: Volume, dataDir: string): SchemaRegistry {
  const path = join(dataDir, 'schemas');
  const saved = exists(volume, path) ? readJsonFile(volume, 'schemas', path) : undefined;
  return new SchemaRegistry(saved as SavedSchemas | undefined, (next) =>
    writeJsonFile(volume, 'schemas', path, next),
  );
}
