import { groupBy } from '../../group-by.ts';
import type { Application } from '../applications/application.ts';
import { type Ask, compareAsks, Flag } from '../applications/ask.ts';
import type { Node } from '../nodes/node.ts';
import type { Partition } from '../partition.ts';
import { fits } from '../resources/vector.ts';
import { FairWalk } from '../scheduling/fair-walk.ts';
import { inArrivalOrder } from '../structures/collections.ts';
import { FreePlaceholders } from './free-placeholders.ts';
import { outgrow, startSwap } from './swaps.ts';

/** Pairs waiting members with free placeholders, application by application in fair order. */
export function runSwapPhase(partition: Partition, workMax: number): void {
  const { agenda } = partition;
  for (const application of agenda.swapsDue) if (!maySwap(application)) agenda.swapsDue.delete(application);
  if (agenda.swapsDue.size === 0) return;
  const walk = new FairWalk(partition, agenda.swapsDue);
  const pairings = new Map<Application, Iterator<void>>();
  const claims = (): number => partition.reserved.size + partition.holds.size;
  const claimsBefore = claims();
  for (let application = walk.current; application !== undefined; application = walk.current) {
    // A swap that ends a claim on a node hands the turn back to the phases before this one.
    if (agenda.work >= workMax || claims() !== claimsBefore) return;
    const pairing = pairings.get(application) ?? pair(application);
    pairings.set(application, pairing);
    if (pairing.next().done) {
      walk.pass(application);
      agenda.swapsDue.delete(application);
    } else {
      agenda.work++;
      walk.reorder(application);
    }
  }
}

function maySwap(application: Application): boolean {
  const isReady = application.pendingPlaceholders === 0 && application.state !== 'Resuming';
  return isReady && application.hasPlaceholders && (application.members?.size ?? 0) > 0;
}

/** Yields after each decision. */
function* pair(application: Application): Iterator<void> {
  const unmarked = inArrivalOrder(application.placeholders ?? []).filter((placeholder) => !placeholder.details.release);
  const byGroup = groupBy(unmarked, (placeholder) => placeholder.details.taskGroup);
  const pools = new Map([...byGroup].map(([group, placeholders]) => [group, new FreePlaceholders(placeholders)]));
  const members = [...(application.members ?? [])].filter(
    (member) => !member.has(Flag.oversized) && (!member.gang || member.gang.isRunning || member.gang.roster),
  );
  const oversized: Ask[] = [];
  for (const member of members.sort(compareAsks)) {
    const free = pools.get(member.details.taskGroup);
    const isLargeEnough = (placeholder: Ask): boolean => fits(member.shape.vector, placeholder.shape.vector);
    const firstLargeEnough = free?.first(`size ${member.shape.key}`, isLargeEnough);
    if (!free || !firstLargeEnough) {
      oversized.push(member);
      continue;
    }
    const agrees = member.gang?.agreement();
    const inPlace = free.first(
      JSON.stringify([member.shape.key, member.requiredNode !== undefined, agrees && member.gang?.spec.name]),
      (candidate) => isLargeEnough(candidate) && mayStay(member, candidate.node as Node, agrees),
    );
    const node = inPlace ? inPlace.node : elsewhere(member, agrees);
    if (!node) {
      application.partition.agenda.swapsBlocked.add(application);
      continue;
    }
    const placeholder = inPlace ?? firstLargeEnough;
    free.take(placeholder);
    startSwap(member, placeholder, node);
    yield;
  }
  // Last, so that no placeholder is given up that another member could have used.
  for (const member of oversized) {
    const free = pools.get(member.details.taskGroup);
    const placeholder = free?.first('any', () => true);
    if (!free || !placeholder) continue;
    free.take(placeholder);
    outgrow(member, placeholder);
    yield;
  }
}

/** Whether a node agrees with the rest of the member's atomic gang. */
type Agreement = ((node: Node) => boolean) | undefined;

function mayStay(member: Ask, node: Node, agrees: Agreement): boolean {
  const isAvailable = node.spec.schedulable || member.requiredNode !== undefined;
  return isAvailable && member.shape.constraint.allows(node) && (agrees?.(node) ?? true);
}

function elsewhere({ application, shape }: Ask, agrees: Agreement): Node | undefined {
  const { nodeIndex } = application.partition;
  return agrees ? nodeIndex.several(shape, 1, agrees)[0] : nodeIndex.first(shape);
}
