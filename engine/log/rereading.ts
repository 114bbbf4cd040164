import { nextTurn } from '../support/time.js';

const ATTEMPTS = 8;

/**
 * For readers without the lock. The owner may be writing, compressing or deleting the very file that is read,
 * which looks like damage once. So only the last attempt's error, or unsound result, is believed.
 */
export async function rereading<Result>(
  read: () => Result | Promise<Result>,
  isSound: (result: Result) => boolean = () => true,
): Promise<Result> {
  for (let attempt = 1; attempt < ATTEMPTS; attempt++) {
    try {
      const result = await read();
      if (isSound(result)) return result;
    } catch {
      // The last attempt meets it again, if it is real.
    }
    await nextTurn();
  }
  return read();
}
