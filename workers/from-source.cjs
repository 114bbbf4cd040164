// Starts a thread from the TypeScript source, for tests and development: a thread does not inherit the
// loader of its parent. The argument names the thread. Piscina gives none, and calls the export.
const thread = Promise.all([import('tsx/esm/api'), import('tsx/cjs/api')]).then((loaders) => {
  for (const loader of loaders) loader.register();
  return import(`./${process.argv[2] ?? 'pool-thread'}.ts`);
});

module.exports = async (task) => (await thread).default(task);
