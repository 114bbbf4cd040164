// Piscina loads its entry with require(). Node 20 aborts the whole process if a thread is terminated while it
// requires an ES module, as happens when a broker closes just after its pool has started.
export = async (task: never): Promise<void> => (await import('./pool-thread.js')).default(task);
