import assert from 'node:assert/strict';
import { describe, it } from 'vitest';
import { matchesSelector, readAskTags } from '../../../lib/protocol/constraints.ts';
import type { DemandShape } from '../../../lib/protocol/events.ts';
import type { NodeItem } from '../../../lib/protocol/requests.ts';
import { isComplete, isMember, partyOf, workOf } from './decisions.ts';
import { quotaPassed } from './quotas.ts';
import { allocations, nodes, releases } from './requests.ts';
import { Run } from './run.ts';
import { forSeeds } from './seeds.ts';
import { REQUIRED_NODE, type Work } from './view.ts';

const LABELS: Record<string, string>[] = [
  { zone: 'east' },
  { zone: 'west' },
  { zone: 'east', ssd: 'yes' },
  { zone: 'west', ssd: 'yes' },
];

/** One node of exactly the shape's size for each ask that has no room. A gang's members must all find it at once. */
function machinesFor(run: Run, { resource, count, placeable, selector, gang }: DemandShape): NodeItem[] {
  const wanted = selector && readAskTags({ 'fairlead/selector': selector }).selector;
  const attributes = LABELS.find((labels) => !wanted || matchesSelector(wanted, labels));
  // Empty nodes are taken in the order of their ids, so asks that may go anywhere leave the special ones for last.
  const prefix = selector ? 'bought-special' : 'bought-plain';
  const machine = { partition: 'default', action: 'CREATE', attributes, capacity: resource } as const;
  return Array.from({ length: gang ? count : count - placeable }, () => ({
    ...machine,
    nodeID: run.workload.name(prefix),
  }));
}

const demandedBy = ({ engine }: Run) => engine.demand('default').shapes;
const countOf = (shapes: readonly DemandShape[]) => shapes.reduce((sum, { count }) => sum + count, 0);

/** Whether a new machine is all that the ask lacks, as far as its gang and its tags go. */
function isReady(work: Work, { view }: Run) {
  const party = partyOf(work, view);
  return !work.tags[REQUIRED_NODE] && (!work.gang || view.runningOf(work.gang).length > 0 || isComplete(party));
}

describe('outstanding requests', () => {
  it('stay within every quota, together with those signalled before', () => {
    forSeeds(10, ['queue budget spent', 'user budget spent', 'gang signalled'], (dice, meet) => {
      const run = new Run(dice, { maxima: true });
      const { view } = run;
      run.play({
        decided({ replies }) {
          const signalled = replies.flatMap(({ type, body }) =>
            type === 'UpdateContainerSchedulingStateRequest' ? workOf(view, body.allocationKey) : [],
          );
          const charged = view.where((work) => work.node || (work.isSignalled && !isMember(work)));
          for (const work of signalled) {
            assert(!work.isSignalled && !work.node, `${work.key} is signalled twice, or while it runs`);
            assert.equal(quotaPassed(run, [work], charged), undefined, `the signal for ${work.key} is over a quota`);
            assert(isReady(work, run), `no machine would help ${work.key}`);
            const party = partyOf(work, view);
            assert(party.every((member) => member.isSignalled || signalled.includes(member)));
            if (party.length > 1) meet('gang signalled');
            charged.push(work);
            meet(`${quotaPassed(run, [work], charged)?.kind} budget spent`);
          }
        },
      });
    });
  });
});

describe('demand', () => {
  it('is met in full by the nodes that it asks for', () => {
    forSeeds(10, ['asks', 'gangs', 'asks held by a quota'], (dice, meet) => {
      const run = new Run(dice, {
        mixedSizes: false,
        constraints: false,
        placeholders: false,
        backoff: false,
        preemption: false,
        requiredNodes: false,
      }).play({}, 60);
      const { view } = run;
      // Overfilled nodes must be made up for first, which takes an autoscaler further rounds.
      if ([...view.nodes.values()].some((node) => Object.values(view.roomOn(node)).some((free) => free < 0))) return;
      const shapes = demandedBy(run);
      const placedBefore = view.placed.length;
      run.send(nodes(shapes.flatMap((shape) => machinesFor(run, shape))));
      // A gang that waits for quota is in no demand, yet may hold the new nodes; the next round then replaces them.
      const isHeld = view.pending.some(({ gang, reserved }) => gang && reserved?.startsWith('bought'));
      const hasQuotas = run.features.maxima || run.features.limits || run.features.maxApplications;
      if (!(hasQuotas && isHeld)) assert.deepEqual(demandedBy(run), []);
      // Under a shared quota, the turn may go to other asks than the demand foresaw.
      if (!hasQuotas) assert.equal(view.placed.length - placedBefore, countOf(shapes));
      if (shapes.length > 0) meet(shapes.some(({ gang }) => gang) ? 'gangs' : 'asks');
      if (view.pending.some((work) => isReady(work, run))) meet('asks held by a quota');
    });
  });

  it('runs out when an autoscaler follows it, and leaves only asks that no machine would help', () => {
    forSeeds(
      30,
      ['selector', 'mixed shapes', 'zone', 'replacement in a zone', 'asks held by a quota'],
      (dice, meet) => {
        const run = new Run(dice, { maxApplications: false, gangs: true }).play({}, 60);
        const { view } = run;
        // The selectors of a gang's members can contradict each other, and then no machine helps.
        const isZoned = ({ tags }: Work) => tags['fairlead/gang-same'] && tags['fairlead/selector']?.startsWith('zone');
        run.send(releases(view.pending.filter(isZoned)));
        const zoned = view.placed.find((work) => work.tags['fairlead/gang-same'] && !isZoned(work));
        if (zoned) {
          run.send(releases([zoned]), true);
          run.send(allocations([{ ...run.workload.copy(zoned.item), resource: { gpu: 8 } }]));
        }
        for (let round = 0; ; round++) {
          run.confirmReleases();
          const shapes = demandedBy(run);
          if (shapes.length === 0) break;
          if (shapes.some(({ selector, resource }) => resource.gpu === 8 && selector?.includes('zone=')))
            meet('replacement in a zone');
          assert(round < 40, `the demand stays at ${JSON.stringify(shapes)}`);
          if (shapes.length > 1) meet('mixed shapes');
          if (shapes.some(({ selector }) => selector)) meet('selector');
          if (shapes.some(({ gang }) => gang?.same)) meet('zone');
          run.send(nodes(shapes.flatMap((shape) => machinesFor(run, shape))));
          run.wait(31_000);
        }
        for (const work of view.pending.filter((ask) => isReady(ask, run) && ask.app.state !== 'Resuming')) {
          const party = partyOf(work, view);
          if (party.some(isMember)) continue;
          // Daemons and gangs that hold nodes keep their part of the quota while they wait.
          const keepers = view.pending.filter(
            (other) => !party.includes(other) && (other.tags[REQUIRED_NODE] || (other.gang && other.reserved)),
          );
          assert(quotaPassed(run, party, [...view.placed, ...keepers]), `${work.key} is left out of the demand`);
          meet('asks held by a quota');
        }
      },
    );
  });
});
