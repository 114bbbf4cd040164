/** Shows the current step on one line of a terminal. An empty step clears it. */
export function showProgress(step: string): void {
  if (!process.stderr.isTTY) return;
  process.stderr.clearLine(0);
  process.stderr.write(`${step}\r`);
}
