export type Environment = Record<string, string | undefined>;

let adopted: Environment | undefined;

/**
 * Brings this thread's own copy of `process.env` up to date with the app's. Only what the app has changed is
 * touched, so a variable that a module has set for itself outlasts the arrival of another module.
 */
export function adoptEnvironment(next: Environment): void {
  const previous = adopted ?? { ...process.env };
  for (const name of Object.keys(previous)) if (!Object.hasOwn(next, name)) delete process.env[name];
  for (const [name, value] of Object.entries(next)) if (value !== previous[name]) process.env[name] = value;
  adopted = next;
}
