import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';

/**
 * Finds a program on the PATH, or where its variable says: NATS_SERVER_PATH for nats-server.
 * `skip` is for node:test's option of that name. In CI a missing program is a failure.
 */
export function needsProgram(name, installCommand) {
  const variable = `${name.toUpperCase().replaceAll('-', '_')}_PATH`;
  const given = process.env[variable];
  // Debian puts servers in /usr/sbin, which only root has on the PATH.
  const directories = [...(process.env.PATH ?? '').split(delimiter), '/usr/sbin'];
  const path = (given ? [given] : directories.map((directory) => join(directory, name))).find(existsSync);
  if (path) return { path, skip: false };

  const problem = given ? `${variable} is ${given}, which does not exist` : `${name} is not on the PATH`;
  const reason = `${problem}. Install it with \`${installCommand}\`, or set ${variable} to where it is.`;
  if (process.env.CI) throw new Error(reason);
  return { path, skip: reason };
}
