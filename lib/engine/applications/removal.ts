import { inArrivalOrder } from '../structures/collections.ts';
import type { Application } from './application.ts';
import { free, reportFreed, withdraw } from './endings.ts';
import { announceRelease } from './events.ts';
import { enterState, leaveQueue, signal } from './lifecycle.ts';

/** Whatever the application held, the RM hears of one final state, and the id is free from then on. */
export function removeApplication(application: Application, cause: 'request' | 'partition'): void {
  const asks = inArrivalOrder(application.asks.values());
  const placed = asks.filter((ask) => ask.status === 'placed');
  for (const ask of asks) if (ask.status !== 'placed') withdraw(ask, 'REQUEST_CANCEL');
  for (const ask of placed) {
    free(ask, 'STOPPED_BY_RM');
    reportFreed(ask, 'STOPPED_BY_RM');
  }
  const why = cause === 'partition' ? 'PartitionRemoved' : undefined;
  if (why === undefined) {
    for (const ask of placed) announceRelease(ask, 'STOPPED_BY_RM', `Application ${application.id} Removed`);
  } else if (application.state !== 'Failing') {
    signal(application, 'fail', why);
  }
  // Work that had already finished, or that the RM itself ends, has not failed.
  if (application.state === 'Failing' || (why && application.state !== 'Completing')) {
    enterState(application, 'Failed', 'failApplication', why);
  } else {
    enterState(application, 'Completed', 'completeApplication');
  }
  leaveQueue(application);
}
