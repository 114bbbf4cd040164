import type { SchemaRegistry } from '../../../broker/schema-registry.js';
import { LOST_CONTENT } from '../../../protocol/steps.js';
import type { Definitions } from '../server/definitions.js';
import { changeSchemas } from '../station/schemas.js';

/** Resolves to the versions' ids in the cluster, by their own. A schema that is there already keeps its active version. */
export async function copySchemas(
  definitions: Definitions,
  own: SchemaRegistry,
  note: (text: string) => void,
): Promise<Map<number, number>> {
  const { ids, differing } = await changeSchemas(definitions, (registry) => merge(own, registry));
  for (const name of differing)
    note(`The cluster has another active version of the schema "${name}", and keeps it.`);
  return ids;
}

function merge(
  own: SchemaRegistry,
  registry: SchemaRegistry,
): { ids: Map<number, number>; differing: string[] } {
  const versions = own.versions.filter(({ content }) => content !== LOST_CONTENT);
  const before = registry.list();
  const ids = new Map<number, number>();
  for (const { id, name, type, content, messageName } of versions) {
    registry.create({ name, type, content, messageName });
    const copy = registry.versions.find(
      (other) => other.name === name && other.content === content && other.messageName === messageName,
    );
    ids.set(id, copy!.id);
  }
  const differing: string[] = [];
  for (const name of new Set(versions.map((version) => version.name))) {
    const wanted = registry.versions.find(({ id }) => id === ids.get(own.activeId(name)))?.version;
    const active = before.find((known) => known.name === name)?.version ?? wanted;
    if (active) registry.activate(name, active);
    if (active !== wanted) differing.push(name);
  }
  return { ids, differing };
}
