import type { StationSettings } from '../protocol/settings.js';
import { invalid } from '../support/common-errors.js';
import { RingstationError } from '../support/errors.js';

/** A message that fails in each of the stations would go round for ever. */
export function refuseLetterLoop(
  name: string,
  { dlsStation }: StationSettings,
  settingsOf: (name: string) => StationSettings | undefined,
): void {
  for (let next: string | undefined = dlsStation; next; next = settingsOf(next)?.dlsStation) {
    if (next === name)
      throw invalid(
        'dlsStation',
        `a station whose own dead letters do not lead back to "${name}"`,
        dlsStation,
      );
  }
}

export function refuseReplicas(replicas: number): void {
  if (replicas === 1) return;
  throw new RingstationError(
    'UNSUPPORTED',
    `replicas is ${replicas}, and an embedded broker keeps one copy. Leave it at 1, or connect to a JetStream cluster.`,
  );
}
