import { type Ask, Flag } from '../applications/ask.ts';
import { reportRequest } from '../applications/events.ts';
import { setFlag } from '../books/changes.ts';
import type { Node } from '../nodes/node.ts';
import { eases, fits } from '../resources/vector.ts';
import { compareNewestFirst, markTriggered, Trial, unitOf } from './trial.ts';

/** Ordinary allocations, then those that have opted out, then originators. */
function standing(ask: Ask): number {
  if (ask.has(Flag.originator)) return 2;
  return ask.has(Flag.allowPreemptSelf) ? 0 : 1;
}

/** Makes room on the only node that the ask may use. Queues, fences and guarantees protect nothing from it. */
export function preemptOnRequiredNode(ask: Ask, node: Node): void {
  const size = ask.shape.vector;
  const trial = new Trial();
  const candidates = [...node.allocations].sort(
    (a, b) => standing(a) - standing(b) || a.priority - b.priority || compareNewestFirst(a, b),
  );
  for (const candidate of candidates) {
    if (trial.has(candidate) || !eases(candidate.shape.vector, size, trial.roomOn(node))) continue;
    const unit = unitOf(candidate, ({ priority }) => priority <= ask.priority);
    if (unit) trial.evict(unit);
  }
  const hasRoom = (): boolean => fits(size, trial.roomOn(node));
  if (!hasRoom()) {
    if (setFlag(ask, Flag.noVictims, true))
      reportRequest(ask, () => `Ask ${ask.key} finds nothing to evict on ${node.id}`);
    return;
  }
  trial.spareNeedless([...trial.units], hasRoom);
  markTriggered(ask);
  trial.commit(ask, () => `preempting allocations to free up resources to run daemon set ask: ${ask.key}`);
}
