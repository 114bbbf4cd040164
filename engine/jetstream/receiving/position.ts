import type { Server } from '../server/server.js';

/** Where a durable consumer stands. */
export interface ConsumerPosition {
  /** Everything before this is settled. */
  floor: number;
  /** Messages that no process has been given. The server's count trails the stream by a moment. */
  undelivered: number;
  /** Messages that a process holds, or that wait for a retry. */
  unacked: number;
}

export async function positionOf(
  server: Server,
  stream: string,
  consumer: string,
): Promise<ConsumerPosition> {
  const info = await server.ask((manager) => manager.consumers.info(stream, consumer));
  const settled = (info.num_ack_pending === 0 ? info.delivered : info.ack_floor).stream_seq;
  return {
    floor: Math.max(settled + 1, info.config.opt_start_seq ?? 1),
    undelivered: info.num_pending,
    unacked: info.num_ack_pending,
  };
}
