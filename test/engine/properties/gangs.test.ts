import assert from 'node:assert/strict';
import { describe, it } from 'vitest';
import { groupBy } from '../../../lib/group-by.ts';
import type { NodeItem } from '../../../lib/protocol/requests.ts';
import { canSeat } from './brute-force.ts';
import { isComplete, isMember, partyOf, placementsIn } from './decisions.ts';
import { quotaPassed } from './quotas.ts';
import { allocations, applications, nodes, releases } from './requests.ts';
import { Run } from './run.ts';
import { forSeeds } from './seeds.ts';
import { minus, total } from './sizes.ts';
import type { App, Machine, Work } from './view.ts';

const PLAIN = { maxima: false, limits: false, dynamicQueues: false, backoff: false, placeholders: false };

describe('an atomic gang', () => {
  it('is placed whole and in one zone, and a replacement joins the rest', () => {
    forSeeds(10, ['gang', 'gang in a zone', 'gang of placeholders', 'replacement in a zone'], (dice, meet) => {
      const run = new Run(dice, { gangs: true });
      const { view } = run;
      run.play({
        decided(output) {
          for (const [gang, placements] of groupBy(placementsIn(output, view), ({ work }) => work.gang)) {
            if (!gang) continue;
            const [{ work }] = placements;
            const running = view.runningOf(work.gang);
            const same = work.tags['fairlead/gang-same'];
            const zoneOf = (id = '') => view.nodes.get(id)?.attributes[same];
            const zones = [...new Set(placements.map(({ nodeID }) => zoneOf(nodeID)))];
            assert(!same || (zones.length === 1 && zones[0] !== undefined), `${work.gang} lands in zones ${zones}`);
            if (running.length > 0) {
              // The RM may have moved members, or relabelled their nodes, so that they no longer agree.
              const theirs = running.map(({ node }) => zoneOf(node));
              assert(theirs.includes(undefined) || theirs.includes(zones[0]), `${work.key} is away from its gang`);
              if (same) meet('replacement in a zone');
              continue;
            }
            const members = placements.map((placement) => placement.work);
            assert(isComplete(members), `${work.gang} is placed in part`);
            meet(work.item.placeholder ? 'gang of placeholders' : same ? 'gang in a zone' : 'gang');
          }
        },
      });
    });
  });

  it('of mixed shapes is placed exactly when brute force finds a way', () => {
    forSeeds(150, ['placed', 'placed tightly', 'refused although the total fits'], (dice, meet) => {
      const run = new Run(dice, { ...PLAIN, constraints: dice.chance(0.4) }).play({}, 0);
      const { view, workload } = run;
      const partition = 'default';
      const machines = dice.several(2, 4, (index): NodeItem => {
        const attributes = { zone: dice.pick(['east', 'east', 'west']), ...dice.maybe(0.5, () => ({ ssd: 'yes' })) };
        const capacity = { vcore: dice.between(5, 8), memory: dice.between(5, 8) };
        return { partition, nodeID: `n${index}`, action: 'CREATE', attributes, capacity };
      });
      run.send(nodes(machines));
      run.send(applications([workload.application()]));
      const [app] = view.apps.values();
      const size = dice.between(3, 7);
      const tags = {
        'fairlead/gang': 'g',
        'fairlead/gang-size': `${size}`,
        ...dice.maybe(0.2, () => ({ 'fairlead/gang-same': 'zone' })),
      };
      const sizes = dice.several(2, 4, () => ({ vcore: dice.between(1, 5), memory: dice.between(1, 4) }));
      run.send(
        allocations(
          dice.several(size, size, () => ({ ...workload.ask(app, run.now, tags), resource: dice.pick(sizes) })),
        ),
      );

      const members = [...view.work.values()];
      const isPossible = canSeat(members, [...view.nodes.values()], (node) => node.capacity);
      assert.equal(view.placed.length, isPossible ? size : 0);
      const spare = Object.values(
        minus(total(machines.map(({ capacity = {} }) => ({ size: capacity }))), total(members)),
      );
      if (isPossible) meet(Math.min(...spare) <= 1 ? 'placed tightly' : 'placed');
      else if (Math.min(...spare) >= 0) meet('refused although the total fits');
    });
  });

  it('runs once earlier work ends, even under a stream of small work', () => {
    forSeeds(10, ['ran after a hold', 'several waited', 'overtaken by small work'], (dice, meet) => {
      const run = new Run(dice, { gangs: true, maxApplications: false, requiredNodes: false }).play({}, 50);
      const { view, workload } = run;
      const roomInTheEnd = (node: Machine) =>
        minus(node.capacity, total([...view.foreign.values()].filter((foreign) => foreign.node === node.id)));
      const couldRun = (party: Work[]) =>
        isComplete(party) &&
        !party.some(isMember) &&
        !quotaPassed(run, party, []) &&
        canSeat(party, [...view.nodes.values()], roomInTheEnd);
      const apps = () => [...view.apps.values()].filter(({ state }) => state !== 'Failing');
      run.send(applications(dice.several(2, 2, () => workload.application())));
      for (const app of apps().slice(-3)) run.send(allocations(workload.gang(app, run.now)));
      const owedATurn = () => view.pending.filter((work) => work.gang && couldRun(partyOf(work, view)));
      if (new Set(owedATurn().map(({ gang }) => gang)).size > 1) meet('several waited');

      // Small work of a higher priority, or under its queue's guarantee, is allowed to go first.
      const isUnguaranteed = ({ item }: App) =>
        run.engine.cluster.partitions
          .get('default')
          ?.queues.get(item.queueName)
          ?.lineage.every((q) => !q.guaranteed);
      const priority = Math.min(0, ...owedATurn().map(({ item }) => item.priority ?? 0));
      for (let tick = 0; owedATurn().length > 0; tick++) {
        assert(tick < 150, `${owedATurn()[0].gang} starves`);
        const holding = owedATurn().filter(({ reserved }) => reserved);
        for (const app of apps()
          .filter(isUnguaranteed)
          .filter((a) => view.pending.filter((w) => w.app === a && w.key.startsWith('small')).length < 4)) {
          const small = () => ({
            ...workload.ask(app, run.now),
            allocationKey: workload.name('small'),
            resource: { vcore: 1, memory: 1 },
            tags: undefined,
            priority,
          });
          run.send(allocations(dice.several(2, 3, small)), true);
        }
        run.wait(20_000);
        if (owedATurn().length > 0 && view.placed.some(({ key }) => key.startsWith('small')))
          meet('overtaken by small work');
        run.confirmReleases();
        for (const work of view.placed.filter(({ placedAt = 0 }) => placedAt < run.now - 30_000))
          run.send(releases([work]));
        if (holding.some(({ node }) => node)) meet('ran after a hold');
      }
    });
  });
});
