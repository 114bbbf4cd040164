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
      const plan = scenario.plan(variant);
      const rounds = options.rounds ?? plan.rounds ?? USUAL.rounds;
      const roundMs = options.roundMs ?? scenario.roundMs ?? USUAL.roundMs;
      return { ...plan, scenario, variant, rounds, roundMs };
    }),
  );
  if (only.length === 0) return heats;

  const everyone = heats.flatMap(({ contenders }) => contenders);
  const unmatched = only.find((text) => matching(everyone, text).length === 0);
  if (unmatched !== undefined) {
    const names = [...new Set(everyone.map(({ name }) => name))];
    throw new UsageError(`--only "${unmatched}" is in no contender's name. They are: ${names.join('; ')}.`);
  }

  return heats.map((heat) => narrow(heat, only)).filter(({ contenders }) => contenders.length > 0);
}

function narrow(heat: Heat, only: string[]): Heat {
  const chosen = only.flatMap((text) => matching(heat.contenders, text));
  const isChosen = (contender: Contender) => chosen.includes(contender);
  return {
    ...heat,
    contenders: heat.contenders.filter(isChosen),
    figures: heat.figures.filter(({ of, over = of, minus = of }) => [of, over, minus].every(isChosen)),
  };
}

/** A whole name wins, so that "consume" can be chosen without "consumeBatch". */
function matching(contenders: Contender[], text: string): Contender[] {
  const wanted = text.toLowerCase();
  const named = contenders.filter(({ name }) =>
    [wanted, `ringstation ${wanted}`].includes(name.toLowerCase()),
  );
  return named.length > 0 ? named : contenders.filter(({ name }) => name.toLowerCase().includes(wanted));
}
