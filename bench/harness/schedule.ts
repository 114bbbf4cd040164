import type { Contender } from './contender.js';
import { UsageError, USUAL, type Options } from './options.js';
import type { Plan, Scenario, Variant } from './scenario.js';

/** A scenario at one size, with the contenders that were asked for. */
export interface Heat extends Plan {
  scenario: Scenario;
  variant: Variant;
  rounds: number;
  roundMs: number;
}

export function schedule(options: Options): Heat[] {
  const { scenarios, sizesBytes, threads, scale, only } = options;
  const heats = scenarios.flatMap((scenario) =>
    (sizesBytes.length > 0 ? sizesBytes : scenario.sizesBytes).map((sizeBytes) => {
      const variant = { sizeBytes, threads, scale };
      const rounds = options.rounds ?? scenario.rounds ?? USUAL.rounds;
      const roundMs = options.roundMs ?? scenario.roundMs ?? USUAL.roundMs;
      return { scenario, variant, rounds, roundMs, ...scenario.plan(variant) };
    }),
  );
  if (only.length === 0) return heats;

  const names = [...new Set(heats.flatMap(({ contenders }) => contenders.map(({ name }) => name)))];
  const unmatched = only.find((part) => !names.some((name) => contains(name, part)));
  if (unmatched !== undefined) {
    throw new UsageError(`--only "${unmatched}" is in no contender's name. They are: ${names.join('; ')}.`);
  }

  const isChosen = ({ name }: Contender) => only.some((part) => contains(name, part));
  return heats
    .map((heat) => ({
      ...heat,
      contenders: heat.contenders.filter(isChosen),
      figures: heat.figures.filter(({ of, over = of, minus = of }) => [of, over, minus].every(isChosen)),
    }))
    .filter(({ contenders }) => contenders.length > 0);
}

function contains(name: string, part: string): boolean {
  return name.toLowerCase().includes(part.toLowerCase());
}
