import { describe, expect, it } from 'vitest';
import type { Node } from '../../../lib/engine/nodes/node.ts';
import { NodeIndex } from '../../../lib/engine/nodes/node-index.ts';
import { Shape } from '../../../lib/engine/resources/shape.ts';
import { type Bed, Waitlist } from '../../../lib/engine/scheduling/waitlist.ts';
import { readAskTags } from '../../../lib/protocol/constraints.ts';
import { forSeeds } from '../properties/seeds.ts';
import { fitsIn, looseNodes } from './loose-nodes.ts';

const ascending = (ids: number[]) => ids.toSorted((a, b) => a - b);

describe('Waitlist', () => {
  const situations = ['helped in a view of its own', 'helped in the shared view', 'left asleep', 'taken by size'];

  it.each(['room', 'reservation'] as const)('gives up exactly the sleepers whose wish for %s can be met', (wish) => {
    forSeeds(10, situations, (dice, meet) => {
      const { order, drawNode, drawSize, redrawRoom } = looseNodes(dice);
      const index = new NodeIndex(order);
      const waitlist = new Waitlist<number>(index, wish);
      const nodes = dice.several(3, 12, drawNode);
      for (const node of nodes) index.respecified(node);
      const zones = ['x', 'y'].map((zone) => index.constraint(readAskTags({ 'fairlead/selector': `zone=${zone}` })));
      const shapes = dice.several(
        15,
        15,
        (n) => new Shape(`${n}`, {}, drawSize(8), dice.pick([index.unconstrained, ...zones])),
      );
      const suits = ({ vector, constraint }: Shape, node: Node) =>
        node.isOpen && constraint.allows(node) && fitsIn(vector, wish === 'room' ? node.available : node.capacity);

      const asleep = new Map<number, { shape: Shape; bed: Bed<number> }>();
      const expectTaken = (taken: number[], isDue: (shape: Shape) => boolean) => {
        expect(ascending(taken)).toEqual([...asleep].filter(([, { shape }]) => isDue(shape)).map(([id]) => id));
        for (const id of taken) asleep.delete(id);
      };
      for (let id = 0; id < 300; id++) {
        const shape = dice.pick(shapes);
        const bed = waitlist.bedFor(shape);
        bed.add(id);
        asleep.set(id, { shape, bed });
        if (dice.chance(0.3)) {
          const leaver = dice.pick([...asleep.keys()]);
          asleep.get(leaver).bed.delete(leaver);
          asleep.delete(leaver);
        }

        const node = dice.pick(nodes);
        if (dice.chance(0.4)) {
          node.adopt({ ...node.spec, schedulable: !node.spec.schedulable });
          index.respecified(node);
        } else {
          const before = [...node.available];
          redrawRoom(node);
          index.roomChanged(node, !fitsIn(node.available, before));
        }
        // This takes every constraint's own view away.
        dice.maybe(0.02, () => index.reorder(order));

        if (dice.chance(0.05)) {
          const room = drawSize(8);
          const taken = waitlist.takeFitting((size) => fitsIn(size, room));
          expectTaken(taken, ({ vector }) => fitsIn(vector, room));
          if (taken.length > 0) meet('taken by size');
        } else if (dice.chance(0.7)) {
          const taken = waitlist.takeHelped();
          for (const { shape } of taken.flatMap((each) => asleep.get(each) ?? [])) {
            meet(shape.constraint.view ? 'helped in a view of its own' : 'helped in the shared view');
          }
          expectTaken(taken, (shape) => nodes.some((each) => suits(shape, each)));
          if (asleep.size > 0) meet('left asleep');
        }
      }
    });
  });
});
