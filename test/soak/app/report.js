import { writeSync } from 'node:fs';
import { identify } from './workload.js';

export const REPORT_FD = 3;

/** The line has left the process when this returns, so a kill cannot take it back. Any thread may call it. */
export const report = (...fields) => void writeSync(REPORT_FD, `${JSON.stringify(fields)}\n`);

/** No other handler runs between the report and the ack, so a thread's death excuses no second delivery. */
export function reportAndAck(observer, message) {
  const { stream, number, isWhole } = identify(message.getData());
  const [partition, sequence] = [message.getPartition(), message.getSequenceNumber()];
  if (isWhole) report('handled', observer, partition, sequence, stream, number);
  else report('garbled', observer, partition, sequence);
  message.ack();
}
