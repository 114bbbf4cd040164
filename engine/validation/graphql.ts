import type * as GraphQl from 'graphql';
import { checkText } from './binary-values.js';
import { type Codec, load, textOf } from './codec.js';

/** A message is a query document, checked against the schema and stored as text. */
export function graphqlCodec(content: string): Codec {
  const graphql = load<typeof GraphQl>('graphql');
  const refuse = (mistakes: readonly unknown[]): void => {
    const [first] = mistakes as GraphQl.GraphQLError[];
    const [place] = first?.locations ?? [];
    if (first)
      throw new Error(
        place ? `${first.message} (line ${place.line}, column ${place.column})` : first.message,
      );
  };
  const parse = (text: string): GraphQl.DocumentNode => {
    try {
      return graphql.parse(text);
    } catch (error) {
      refuse([error]);
      throw error;
    }
  };

  const definitions = parse(content);
  // Unlike buildASTSchema's own check, this one keeps the places of the mistakes.
  refuse(
    load<{ validateSDL(document: GraphQl.DocumentNode): unknown[] }>(
      'graphql/validation/validate.js',
    ).validateSDL(definitions),
  );
  const schema = graphql.buildASTSchema(definitions);
  refuse(graphql.validateSchema(schema));

  const check = (query: string): string => {
    checkText(query, 'the query');
    const document = parse(query);
    refuse(graphql.validate(schema, document));
    for (const node of document.definitions) {
      // graphql 16 checks no field of an operation that the schema lacks altogether.
      if (node.kind !== graphql.Kind.OPERATION_DEFINITION || schema.getRootType(node.operation)) continue;
      refuse([new graphql.GraphQLError(`The schema has no ${node.operation} type.`, { nodes: node })]);
    }
    return query;
  };
  return {
    fromValue(value) {
      if ((value as GraphQl.DocumentNode | null)?.kind !== graphql.Kind.DOCUMENT)
        throw new Error('it must be a query, as text or as a parsed document');
      return check(graphql.print(value as GraphQl.DocumentNode));
    },
    fromPayload(payload) {
      check(textOf(payload));
      return payload;
    },
    decode: (data) => data.toString(),
  };
}
