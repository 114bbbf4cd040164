import os from 'node:os';

export interface Machine {
  cpu: string;
  cores: number;
  memoryGib: number;
  system: string;
  node: string;
}

export function describeMachine(): Machine {
  const model = os.cpus()[0]?.model ?? 'unknown';
  return {
    cpu: model === 'unknown' ? os.arch() : `${model} (${os.arch()})`,
    cores: os.availableParallelism(),
    memoryGib: Math.round(os.totalmem() / 2 ** 30),
    system: `${os.type()} ${os.release()}`,
    node: process.version,
  };
}
