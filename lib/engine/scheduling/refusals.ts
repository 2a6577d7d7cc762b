// Request events: each says once that an ask has no headroom, and once that it has again.
import { type Ask, Flag } from '../applications/ask.ts';
import { reportRequest } from '../applications/events.ts';
import { setFlag } from '../books/changes.ts';
import { narrow, unlimited } from '../resources/bound.ts';
import { describeAmounts } from '../resources/types.ts';
import type { Vector } from '../resources/vector.ts';

function shortage(ask: Ask, room: Vector): string {
  const { names, byName } = ask.application.partition.cluster.types;
  const limited = byName.filter((type) => Number.isFinite(room[type]) && (ask.shape.vector[type] ?? 0) > 0);
  const available = Object.fromEntries(limited.map((type) => [names[type], room[type]]));
  return `(requested ${describeAmounts(ask.shape.amounts)}, available ${describeAmounts(available)})`;
}

export function reportOverUserLimit(ask: Ask): void {
  if (!setFlag(ask, Flag.overUserLimit, true)) return;
  reportRequest(ask, () => {
    const room = unlimited(ask.application.partition.cluster.types);
    for (const account of ask.application.limited) narrow(room, account.limit?.resources, account.allocated);
    return `Ask ${ask.key} is over its user's or group's limit ${shortage(ask, room)}`;
  });
}

export function reportOverQueueMax(ask: Ask): void {
  if (!setFlag(ask, Flag.overQueueMax, true)) return;
  const { queue } = ask.application;
  reportRequest(
    ask,
    () => `Ask ${ask.key} is over the headroom of queue ${queue.path} ${shortage(ask, queue.headroom())}`,
  );
}

export function reportFitsAgain(ask: Ask, flags: number): void {
  if (flags & Flag.overUserLimit && setFlag(ask, Flag.overUserLimit, false)) {
    reportRequest(ask, () => `Ask ${ask.key} is within its user's and group's limits again`);
  }
  if (flags & Flag.overQueueMax && setFlag(ask, Flag.overQueueMax, false)) {
    reportRequest(ask, () => `Ask ${ask.key} is within the headroom of queue ${ask.application.queue.path} again`);
  }
}
