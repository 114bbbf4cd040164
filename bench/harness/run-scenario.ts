import type { Contender } from './contender.js';
import { Entrant } from './entrant.js';
import { evaluate } from './figures.js';
import type { ContenderResult, ScenarioResult } from './results.js';
import type { Heat } from './schedule.js';

type ShowProgress = (step: string) => void;

export async function runScenario(
  heat: Heat,
  dataDir: string,
  showProgress: ShowProgress,
): Promise<ScenarioResult> {
  const { scenario, variant, rounds, contenders } = heat;
  // One round leaves no turns to take, and a survey has too many contenders to keep their processes and data at once.
  const fields =
    rounds === 1 || scenario.isSurvey ? contenders.map((contender) => [contender]) : [contenders];
  const results: ContenderResult[] = [];
  for (const field of fields) results.push(...(await runInTurns(field, heat, dataDir, showProgress)));

  const figures = heat.figures.map((figure) =>
    evaluate(figure, (contender) => {
      const result = results[contenders.indexOf(contender)];
      return result?.status === 'measured' ? result.medians : undefined;
    }),
  );
  return {
    scenario: scenario.name,
    summary: scenario.summary,
    sizeBytes: variant.sizeBytes,
    rounds,
    columns: scenario.columns ?? ['rate'],
    contenders: results,
    figures: scenario.isSurvey ? figures.toSorted((a, b) => (b.value ?? 0) - (a.value ?? 0)) : figures,
  };
}

async function runInTurns(
  contenders: Contender[],
  { scenario, variant, rounds, roundMs }: Heat,
  dataDir: string,
  showProgress: ShowProgress,
): Promise<ContenderResult[]> {
  const entrants: Entrant[] = [];
  for (const contender of contenders) {
    showProgress(`${scenario.name}: warming up ${contender.name}`);
    const entrant = new Entrant(contender, dataDir);
    entrants.push(entrant);
    await entrant.warmUp(scenario.name, variant, roundMs);
  }

  // Contenders take turns, in alternating order, so that a noisy spell or a slow drift hits them all alike.
  for (let round = 1; round <= rounds; round++) {
    showProgress(`${scenario.name}: round ${round} of ${rounds}`);
    for (const entrant of round % 2 === 1 ? entrants : entrants.toReversed()) await entrant.runRound();
  }

  const results: ContenderResult[] = [];
  for (const entrant of entrants) results.push(await entrant.finish());
  return results;
}
