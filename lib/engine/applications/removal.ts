import { inArrivalOrder } from '../structures/collections.ts';
import type { Application } from './application.ts';
import { free, reportFreed, withdraw } from './endings.ts';
import { announceRelease } from './events.ts';
import { enterState, leaveQueue } from './lifecycle.ts';

/** Whatever the application held, the RM hears of one final state, and the id is free from then on. */
export function removeApplication(application: Application, cause: 'request' | 'partition'): void {
  const asks = inArrivalOrder(application.asks.values());
  const placed = asks.filter((ask) => ask.status === 'placed');
  for (const ask of asks) if (ask.status !== 'placed') withdraw(ask, 'REQUEST_CANCEL');
  for (const ask of placed) {
    free(ask, 'STOPPED_BY_RM');
    reportFreed(ask, 'STOPPED_BY_RM');
  }
  if (cause === 'partition') {
    enterState(application, 'Failed', 'failApplication', 'PartitionRemoved');
  } else {
    for (const ask of placed) announceRelease(ask, 'STOPPED_BY_RM', `Application ${application.id} Removed`);
    if (application.state === 'Failing') enterState(application, 'Failed', 'failApplication');
    else enterState(application, 'Completed', 'completeApplication');
  }
  leaveQueue(application);
}
