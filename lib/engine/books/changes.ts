// The ways in which a decision changes an ask or an application: journal first, then the change, then the books.
import { settleMeters } from '../accounting/usage.ts';
import type { Application } from '../applications/application.ts';
import type { Ask, AskDetails } from '../applications/ask.ts';
import { laidOut, type Progress } from '../applications/progress.ts';
import { adoptProgress } from './applications.ts';
import { bookAsk } from './asks.ts';

export function attachAsk(ask: Ask): void {
  const { application } = ask;
  application.asks.set(ask.key, ask);
  application.partition.cluster.askCount++;
  bookAsk(ask, 1);
}

export function detachAsk(ask: Ask): void {
  const { application } = ask;
  bookAsk(ask, -1);
  ask.removed = true;
  application.asks.delete(ask.key);
  application.partition.shapes.release(ask.shape);
  application.partition.cluster.askCount--;
}

export function addAsk(ask: Ask): void {
  ask.application.partition.cluster.journal.create(ask);
  attachAsk(ask);
}

export function deleteAsk(ask: Ask): void {
  ask.application.partition.cluster.journal.touch(ask);
  if (ask.status === 'placed') settleMeters(ask.application);
  detachAsk(ask);
}

/** Takes the ask out of the books. Change it, then call `endChange`. */
export function beginChange(ask: Ask): void {
  ask.application.partition.cluster.journal.touch(ask);
  if (ask.status === 'placed') settleMeters(ask.application);
  bookAsk(ask, -1);
}

export function endChange(ask: Ask): void {
  if (ask.status === 'placed') settleMeters(ask.application);
  bookAsk(ask, 1);
}

/** For flags that the books do not read. Returns whether the flag changed. */
export function setFlag(ask: Ask, flag: number, isSet: boolean): boolean {
  if (ask.has(flag) === isSet) return false;
  ask.application.partition.cluster.journal.touch(ask);
  ask.flags ^= flag;
  return true;
}

export function setDetails(ask: Ask, details: AskDetails): void {
  ask.application.partition.cluster.journal.touch(ask);
  ask.details = { ...ask.details, ...details };
}

export function revise(application: Application, progress: Partial<Progress>): void {
  application.partition.cluster.journal.touch(application);
  adoptProgress(application, Object.assign(laidOut(application.progress), progress));
}
