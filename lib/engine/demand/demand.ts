// What more machines would help: the waiting asks that their quotas would let run together.
import { askTagNames, readAskTags, TagError } from '../../protocol/constraints.ts';
import type { Demand, DemandShape } from '../../protocol/events.ts';
import type { Application } from '../applications/application.ts';
import { type Ask, compareAsks, Flag } from '../applications/ask.ts';
import { compareSeniority, type Gang } from '../gangs/gang.ts';
import { isKeptByHolds, nodesOf } from '../gangs/precedence.ts';
import type { Account } from '../limits/account.ts';
import { foreseenAccounts, freeAccountSlots, freeSlots, needsAccountSlot, needsQueueSlot } from '../limits/gates.ts';
import type { Node } from '../nodes/node.ts';
import type { Partition } from '../partition.ts';
import type { Queue } from '../queues/queue.ts';
import type { Shape } from '../resources/shape.ts';
import { addTo, at, fits, NOTHING, timesFitting } from '../resources/vector.ts';
import { FairWalk } from '../scheduling/fair-walk.ts';
import { compareText, obtain } from '../structures/collections.ts';
import { allowancesOf, areMet, partyOf } from './budget.ts';

interface Tally {
  readonly shape: Shape;
  readonly gang: DemandShape['gang'];
  readonly selector: string | undefined;
  readonly agrees: (node: Node) => boolean;
  count: number;
}

/** What a gang asks of a member's node, beyond the member's own shape. */
type Terms = Omit<Tally, 'shape' | 'count'>;

const anyNode = (): boolean => true;

function termsOf({ constraint }: Shape, gang: Gang | undefined): Terms {
  const selector = constraint.selector?.text;
  const agrees = gang?.agreement() ?? anyNode;
  if (gang?.roster) return { gang: { size: gang.spec.size, same: gang.spec.same }, selector, agrees };
  const same = gang?.spec.same;
  if (same === undefined) return { gang: undefined, selector, agrees };
  // Only a machine beside the running members helps a replacement, so its selector says where they are.
  const value = gang?.agreedValue;
  const term = value === undefined ? same : `${same}=${value}`;
  try {
    const narrowed = readAskTags({ [askTagNames.selector]: selector ? `${selector},${term}` : term }).selector;
    return { gang: undefined, selector: term.includes(',') ? selector : narrowed?.text, agrees };
  } catch (error) {
    // An attribute can hold text that no selector can spell.
    if (error instanceof TagError) return { gang: undefined, selector, agrees };
    throw error;
  }
}

/** Quota and application slots handed out in the course of one walk. */
class Spending {
  readonly #amounts = new Map<Queue | Account, number[]>();
  readonly #slots = new Map<Queue | Account, number>();
  readonly #foreseen = new Map<string, Account>();

  /** Returns a function that takes the ask's party out of the budget, or undefined if the application has no slot. */
  open(application: Application): ((ask: Ask) => readonly Ask[]) | undefined {
    // Applications that have yet to choose their group must all meet the same account.
    const accounts = foreseenAccounts(application).map((account) =>
      account.applications > 0
        ? account
        : obtain(this.#foreseen, `${account.queue.serial} ${account.name}`, () => account),
    );
    const allowances = allowancesOf(application, accounts);
    let slots: (readonly [Queue | Account, number])[] = [
      ...(needsQueueSlot(application)
        ? application.queue.lineage.map((queue) => [queue, freeSlots(queue)] as const)
        : []),
      ...(needsAccountSlot(application)
        ? accounts.map((account) => [account, freeAccountSlots(account)] as const)
        : []),
    ];
    if (slots.some(([holder, free]) => free <= (this.#slots.get(holder) ?? 0))) return undefined;
    const spent = (holder: Queue | Account, type: number): number => at(this.#amounts.get(holder) ?? NOTHING, type);
    return (ask) => {
      const party = partyOf(ask);
      if (!party || !areMet(allowances, party.need, spent)) return [];
      // A reservation is served without regard to what is kept for others.
      if ((!ask.node || ask.has(Flag.holding)) && isKeptByHolds(ask, party.need)) return [];
      for (const { holder } of allowances) {
        addTo(
          obtain(this.#amounts, holder, () => []),
          party.need,
        );
      }
      for (const [holder] of slots) this.#slots.set(holder, (this.#slots.get(holder) ?? 0) + 1);
      slots = [];
      return party.members;
    };
  }
}

function tallyKey(shape: Shape, gang: Gang | undefined): Shape | string {
  if (!gang || (!gang.roster && gang.spec.same === undefined)) return shape;
  return JSON.stringify([shape.key, gang.spec.same, gang.roster ? gang.spec.size : gang.agreedValue]);
}

function tallyDemand(partition: Partition): Tally[] {
  const spending = new Spending();
  const tallies = new Map<Shape | string, Tally>();
  const waiting = [...partition.applications.values()].filter(
    (app) => app.pendingCount > 0 && app.state !== 'Resuming',
  );
  const tally = (ask: Ask, members: readonly Ask[]): void => {
    // An ask that awaits victims will use its quota, but on a machine that is already there.
    if (ask.awaitsVictims) return;
    for (const { shape, gang, requiredNode } of members) {
      if (requiredNode !== undefined) continue;
      obtain(tallies, tallyKey(shape, gang), () => ({ shape, ...termsOf(shape, gang), count: 0 })).count++;
    }
  };
  // Gangs that hold quota get it first, whatever their place in the queues.
  const holders = [...partition.holds].flatMap(({ roster }) => roster ?? []).sort(compareSeniority);
  const takers = new Map(holders.map(({ leader: { application } }) => [application, spending.open(application)]));
  for (const { leader } of holders) tally(leader, takers.get(leader.application)?.(leader) ?? []);
  for (const application of new FairWalk(partition, waiting)) {
    const take = takers.get(application) ?? spending.open(application);
    if (!take) continue;
    for (const ask of application.pendingAsks().sort(compareAsks)) if (!ask.has(Flag.holding)) tally(ask, take(ask));
  }
  return [...tallies.values()];
}

/**
 * Room on a held node is free only to gangs, for which it is kept. What one node runs beyond its capacity is missing
 * from root's headroom, so that much room elsewhere is not free either.
 */
function placeable({ shape, count, gang, agrees }: Tally, { nodeIndex, holds, root }: Partition): number {
  const open = nodeIndex.several(shape, count, agrees);
  const held = gang ? [...holds].flatMap((holder) => [...nodesOf(holder)]) : [];
  const nodes = [
    ...open,
    ...held.filter((node) => node.spec.schedulable && shape.constraint.allows(node) && agrees(node)),
  ];
  return Math.min(
    count,
    timesFitting(shape.vector, root.headroom()),
    nodes.reduce((sum, node) => sum + timesFitting(shape.vector, node.available), 0),
  );
}

/** Static foreign work belongs to the machine itself, and would never let it be idle. */
function isEmpty(node: Node): boolean {
  const isClaimed = node.reservations.length > 0 || node.heldBy !== undefined;
  return node.allocations.length === 0 && !isClaimed && node.foreign.every((foreign) => foreign.isStatic);
}

export function demandOf(partition: Partition): Demand {
  const termsText = ({ gang, selector }: Tally): string => JSON.stringify([gang ?? 0, selector]);
  const tallies = tallyDemand(partition).sort(
    (a, b) => compareText(a.shape.key, b.shape.key) || compareText(termsText(a), termsText(b)),
  );
  const isOfUse = (node: Node): boolean =>
    node.spec.schedulable &&
    tallies.some(
      ({ shape, agrees }) => fits(shape.vector, node.available) && shape.constraint.allows(node) && agrees(node),
    );
  return {
    shapes: tallies.map((tally) => ({
      resource: partition.cluster.types.amounts(tally.shape.vector),
      count: tally.count,
      placeable: placeable(tally, partition),
      selector: tally.selector,
      tolerations: tally.shape.constraint.tolerations?.text,
      gang: tally.gang,
    })),
    idleNodes: partition.nodeIndex.byId
      .filter((node) => isEmpty(node) && !isOfUse(node))
      .map(({ id, idleSince }) => ({ nodeID: id, idleSince })),
  };
}
