// The project's own rules for oxlint. docs/architecture.md gives their reasons.
const MOST_FIELDS = 15;

const isPrivate = ({ key }) => key?.type === 'PrivateIdentifier';

const earlyPrivateFields = {
  create: (context) => ({
    ClassBody(node) {
      const members = node.body.filter((member) => !member.static && !member.declare);
      const fields = members.filter(({ type }) => type === 'PropertyDefinition');
      // Private methods take one field between them.
      const hasPrivateMethods = members.some(
        (member) => member.type === 'MethodDefinition' && isPrivate(member),
      );
      if (fields.findLastIndex(isPrivate) + 1 + Number(hasPrivateMethods) <= MOST_FIELDS) return;
      const message = `V8 may keep instances as dictionaries if a private field is not among the first ${MOST_FIELDS}.`;
      context.report({ node: fields.findLast(isPrivate), message });
    },
  }),
};

export default { meta: { name: 'ringstation' }, rules: { 'early-private-fields': earlyPrivateFields } };
