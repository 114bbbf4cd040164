/*
 * How a message that ends its process is found.
 *
 *  It has been                                  Then
 *  in a lease at a crash that left no word      its lease is traced: what starts is written down first
 *  running at one crash                         the same
 *  traced, or running, at the next crash too    it runs alone in its process
 *  running alone at a crash, after another      it is charged a delivery
 */
import { CRASHES_BEFORE_ISOLATION, type Failure } from './progress.js';

export const CRASH_REASON = 'The process ended each time that this message was running in it alone.';

/** What a message's record becomes, if it was running at a crash. */
export function afterCrash(
  { deliveries = 0, crashes = 0 }: Partial<Failure> = {},
  { isAlone, isTraced }: { isAlone: boolean; isTraced: boolean },
): { deliveries: number; crashes: number } {
  // The first charge also covers the crash that it took to single the message out.
  const charged = Math.max(deliveries + 1, Math.min(crashes, 2));
  return {
    deliveries: isAlone && crashes > 0 ? charged : deliveries,
    crashes: Math.max(crashes + 1, isTraced ? CRASHES_BEFORE_ISOLATION : 1),
  };
}

export const mustRunAlone = (crashes: number, maxMsgDeliveries: number): boolean =>
  crashes >= Math.min(CRASHES_BEFORE_ISOLATION, maxMsgDeliveries);

/** One crash charges nothing. A message that has no delivery left after just one has lost them in a batch. */
export const isSpentByCrashes = ({ deliveries, crashes = 0 }: Failure, maxMsgDeliveries: number): boolean =>
  crashes > 1 && deliveries >= maxMsgDeliveries;
