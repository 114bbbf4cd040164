import { SchemaRegistry, type SavedSchemas } from '../../../broker/schema-registry.js';
import { systemCodeOf } from '../../../support/errors.js';
import type { Definitions } from '../server/definitions.js';
import type { PlainMessage } from '../server/plain-message.js';
import type { Cluster } from './cluster-state.js';
import { unsupported } from './limits.js';
import { SCHEMAS_KEY } from './record.js';

/** Fetches the versions that the messages name. Another client may name one that does not exist, which counts as none. */
export async function learnSchemasOf(
  { schemas, definitions }: Cluster,
  messages: PlainMessage[],
): Promise<void> {
  const unknown = (): PlainMessage[] => messages.filter(({ schemaId }) => schemaId > schemas.versions.length);
  if (unknown().length === 0) return;
  await definitions.refresh();
  for (const message of unknown()) message.schemaId = 0;
}

/** All schemas are one value in the definitions, so that their ids are the same in every process. */
export async function changeSchemas<Result>(
  definitions: Definitions,
  change: (registry: SchemaRegistry) => Result,
): Promise<Result> {
  let result!: Result;
  try {
    await definitions.change<SavedSchemas>(SCHEMAS_KEY, (saved) => {
      result = change(new SchemaRegistry(saved, (next) => (saved = next)));
      return saved;
    });
  } catch (error) {
    if (systemCodeOf(error) !== 'MESSAGE_TOO_LARGE') throw error;
    throw unsupported(
      'this schema',
      "all versions of all schemas must fit in the server's max_payload. Raise that",
    );
  }
  return result;
}
