import type { Application } from '../applications/application.ts';
import { type Ask, Flag } from '../applications/ask.ts';
import { requestRelease, withdraw } from '../applications/endings.ts';
import { announceRelease } from '../applications/events.ts';
import { retireIfEnded, signal } from '../applications/lifecycle.ts';
import { revise } from '../books/changes.ts';
import { inArrivalOrder } from '../structures/collections.ts';

const TIMEOUT_MESSAGE = 'releasing allocated placeholders on placeholder timeout';

/** Fires whichever of the application's two timers is due. */
export function fireApplicationTimer(application: Application): void {
  const { placeholdersExpireAt = Infinity } = application.progress;
  if (placeholdersExpireAt <= application.partition.cluster.now) {
    revise(application, { placeholdersExpireAt: undefined });
    if (application.state === 'Accepted') giveUpGang(application);
    else timeOut(application.placeholders ?? [], TIMEOUT_MESSAGE);
  } else if (application.hasPlaceholders) {
    revise(application, { completesAt: undefined });
    timeOut(application.placeholders ?? [], 'releasing placeholders on app complete');
  } else {
    signal(application, 'complete');
    retireIfEnded(application);
  }
}

function timeOut(allocations: Iterable<Ask>, message: string): void {
  for (const ask of inArrivalOrder(allocations))
    if (!ask.details.release) requestRelease(ask, { type: 'TIMEOUT', message });
}

/** A Hard gang loses everything and fails. A Soft one loses only its placeholders, and goes on without them. */
function giveUpGang(application: Application): void {
  const { isHardGang } = application.spec;
  signal(application, isHardGang ? 'fail' : 'resume', 'ResourceReservationTimeout');
  const lost = inArrivalOrder(application.asks.values()).filter((ask) => isHardGang || ask.has(Flag.placeholder));
  const waiting = lost.filter((ask) => ask.status !== 'placed');
  for (const ask of waiting) withdraw(ask, 'REQUEST_TIMEOUT');
  timeOut(
    lost.filter((ask) => ask.status === 'placed'),
    TIMEOUT_MESSAGE,
  );
  for (const ask of waiting) announceRelease(ask, 'TIMEOUT', 'releasing pending placeholders on placeholder timeout');
}
