// Piscina loads its entry with require(). Node 20 aborts the whole process if a thread is terminated while it
// requires an ES module, as happens when a broker closes just after its pool has started.
export = async (task: never): Promise<void> =>
  (await import('./pool-thread.js').catch(endThread)).default(task);

/** Node remembers a failed import, so only a new thread can try again. */
function endThread(error: unknown): Promise<never> {
  return new Promise(() =>
    process.nextTick(() => {
      throw error;
    }),
  );
}
