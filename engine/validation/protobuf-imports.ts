import { readFileSync } from 'node:fs';
import type Protobuf from 'protobufjs';
import { show } from '../support/errors.js';
import { pathOf } from './codec.js';

/** Those that protobufjs has as files, beside the ones that are built into it. */
const SHIPPED =
  /^google\/(protobuf\/(api|compiler\/plugin|descriptor|source_context|type)|api\/(annotations|http))\.proto$/;

/** Adds the definitions that a parsed file imports, and those that they import, to its root. */
export function addImports(protobuf: typeof Protobuf, parsed: Protobuf.IParserResult): void {
  const { root, imports = [], weakImports = [] } = parsed;
  // A file that is imported weakly need not exist.
  const isKnown = (file: string): boolean => SHIPPED.test(file) || Boolean(protobuf.common.get(file));
  const files = new Set([...imports, ...weakImports.filter(isKnown)]);
  for (const file of files) {
    const builtIn = protobuf.common.get(file);
    if (builtIn) root.addJSON(builtIn.nested!);
    else if (SHIPPED.test(file)) {
      const text = readFileSync(pathOf(`protobufjs/${file}`), 'utf8');
      for (const next of protobuf.parse(text, root).imports ?? []) files.add(next);
    } else {
      throw new Error(
        `it imports ${show(file)}, and only Google's well-known files can be imported. Paste the other definitions in`,
      );
    }
  }
}
