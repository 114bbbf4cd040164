import { ContenderProcess } from './contender-process.js';
import type { Contender } from './contender.js';
import { medians, type Readings } from './metrics.js';
import { MissingError } from './missing.js';
import type { ContenderResult, Outcome } from './results.js';
import type { Variant } from './scenario.js';
import { warmUp } from './warm-up.js';

/** A contender's way through one scenario. After a failure it sits out, and the others go on. */
export class Entrant {
  readonly #contender: Contender;
  readonly #process: ContenderProcess;
  readonly #rounds: Readings[] = [];
  #messagesPerRound = 0;
  #dropOut: Outcome | undefined;

  constructor(contender: Contender, dataDir: string) {
    this.#contender = contender;
    this.#process = new ContenderProcess(dataDir);
  }

  warmUp(scenario: string, variant: Variant, roundMs: number): Promise<void> {
    return this.#attempt(async () => {
      await this.#process.open({ scenario, variant, contender: this.#contender.name });
      this.#messagesPerRound = await warmUp(this.#contender, roundMs, (count) =>
        this.#process.runRound(count),
      );
    });
  }

  runRound(): Promise<void> {
    return this.#attempt(async () => {
      this.#rounds.push(await this.#process.runRound(this.#messagesPerRound));
    });
  }

  async finish(): Promise<ContenderResult> {
    await this.#attempt(() => this.#process.close());
    const { name, note } = this.#contender;
    const outcome = this.#dropOut ?? {
      status: 'measured',
      messagesPerRound: this.#messagesPerRound,
      medians: medians(this.#rounds),
      rounds: this.#rounds,
    };
    return { name, note, ...outcome };
  }

  async #attempt(step: () => Promise<void>): Promise<void> {
    if (this.#dropOut) return;
    try {
      await step();
    } catch (error) {
      const reason = error instanceof Error ? error.message : String(error);
      this.#dropOut = { status: error instanceof MissingError ? 'missing' : 'failed', reason };
      this.#process.destroy();
    }
  }
}
