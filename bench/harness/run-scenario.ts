import { Entrant } from './entrant.js';
import { evaluate } from './figures.js';
import type { Options } from './options.js';
import type { ContenderResult, ScenarioResult } from './results.js';
import type { Heat } from './schedule.js';

export async function runScenario(
  { scenario, variant, contenders, figures }: Heat,
  options: Options,
  showProgress: (step: string) => void,
): Promise<ScenarioResult> {
  const entrants: Entrant[] = [];
  for (const contender of contenders) {
    showProgress(`${scenario.name}: warming up ${contender.name}`);
    const entrant = new Entrant(contender, options.dataDir);
    entrants.push(entrant);
    await entrant.warmUp(scenario.name, variant, options.roundMs);
  }

  // Contenders take turns, in alternating order, so that a noisy spell or a slow drift hits them all alike.
  const rounds = Math.min(options.rounds, scenario.mostRounds ?? Infinity);
  for (let round = 1; round <= rounds; round++) {
    showProgress(`${scenario.name}: round ${round} of ${rounds}`);
    for (const entrant of round % 2 === 1 ? entrants : entrants.toReversed()) await entrant.runRound();
  }

  const results: ContenderResult[] = [];
  for (const entrant of entrants) results.push(await entrant.finish());

  return {
    scenario: scenario.name,
    summary: scenario.summary,
    sizeBytes: variant.sizeBytes,
    columns: scenario.columns ?? ['rate'],
    contenders: results,
    figures: figures.map((figure) =>
      evaluate(figure, (contender) => {
        const result = results[contenders.indexOf(contender)];
        return result?.status === 'measured' ? result.medians : undefined;
      }),
    ),
  };
}
