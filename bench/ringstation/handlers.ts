import { setTimeout as sleep } from 'node:timers/promises';
import type { Message } from 'ringstation';
import { doCpuWork } from '../workload/cpu-work.js';
import { withoutMark } from '../workload/functions.js';
import { Tally } from '../workload/tally.js';

export interface Inputs {
  tally: SharedArrayBuffer;
}

interface Context {
  state: Tally;
}

const IO_WAIT_MS = 5;
const ONE_FAILURE_IN = 100;

export function setup(inputs: Inputs): Tally {
  return new Tally(inputs.tally);
}

export function read(message: Message, { state: tally }: Context): void {
  tally.readBytes(message.getData());
}

export function readBatch(messages: Message[], context: Context): void {
  for (const message of messages) read(message, context);
}

export function readMarked(message: Message, { state: tally }: Context): void {
  tally.readBytes(withoutMark(message.getData()));
}

export function compute(message: Message, context: Context): void {
  doCpuWork(message.getData());
  read(message, context);
}

export async function awaitIo(message: Message, context: Context): Promise<void> {
  await sleep(IO_WAIT_MS);
  read(message, context);
}

export function failSomeOnce(message: Message, context: Context): void {
  if (message.getSequenceNumber() % ONE_FAILURE_IN === 0 && message.getDeliveryCount() === 1) {
    throw new Error('The first delivery of this message fails on purpose');
  }
  read(message, context);
}
