import { writeSync } from 'node:fs';

const STDOUT = 1;

export function given<Given>(): Given {
  return JSON.parse(process.argv[2]!) as Given;
}

export function say(answer: unknown): void {
  writeSync(STDOUT, `${JSON.stringify(answer)}\n`);
}

/** Answers each request in turn, and keeps the process alive until it is killed. */
export async function answerRequests<Request>(answer: (request: Request) => unknown): Promise<void> {
  // Loaded late, because some programs are timed from their start.
  const { createInterface } = await import('node:readline');
  for await (const line of createInterface(process.stdin))
    say((await answer(JSON.parse(line) as Request)) ?? null);
}
