import { describe, expect, it } from 'vitest';
import { ALWAYS, Entry, OrderedSet, type Sieve } from '../../../lib/engine/structures/ordered-set.ts';
import { RoomTree } from '../../../lib/engine/structures/room-tree.ts';
import { forSeeds } from '../properties/seeds.ts';

const fitsIn = (need: readonly number[], room: readonly number[]) =>
  need.every((amount, type) => amount === 0 || amount <= (room[type] ?? 0));

describe('OrderedSet', () => {
  const URGENT = 2;

  it('leads to the first entry that a sieve admits, and never past it', () => {
    forSeeds(10, ['found', 'found by its flag', 'none', 'false lead'], (dice, meet) => {
      const set = new OrderedSet<number>((a, b) => a - b);
      const model: Entry<number>[] = [];
      const redraw = (entry: Entry<number>) => {
        entry.need = dice.several(dice.chance(0.1) ? 1 : 3, 3, () => dice.between(1, 9));
        entry.flags = dice.chance(0.06) ? dice.pick([ALWAYS, URGENT]) : 0;
      };
      for (let id = 0; id < 300; id++) {
        const index = dice.between(0, model.length - 1);
        if (model.length === 0 || dice.chance(id < 150 ? 0.6 : 0.25)) {
          const entry = new Entry(id);
          entry.rank = dice.between(0, 10);
          redraw(entry);
          model.push(entry);
          set.add(entry);
        } else if (dice.chance(0.4)) {
          redraw(model[index]);
          set.update(model[index]);
        } else {
          set.remove(model.splice(index, 1)[0]);
        }
        model.sort((a, b) => a.rank - b.rank || a.item - b.item);

        const room = dice.several(3, 3, () => dice.between(0, 7));
        const wanted = dice.pick([ALWAYS, ALWAYS | URGENT]);
        const sieve: Sieve = { admits: (least, flags) => (flags & wanted) !== 0 || fitsIn(least, room) };
        const isAdmitted = ({ need, flags }: Entry<number>) => sieve.admits(need, flags);
        const candidate = () => {
          const item = set.candidate(sieve);
          return model.find((entry) => entry.item === item);
        };
        const setAside: Entry<number>[] = [];
        let found = candidate();
        for (; found && !isAdmitted(found); found = candidate()) {
          set.remove(found);
          setAside.push(found);
          meet('false lead');
        }
        expect(found?.item).toBe(model.find(isAdmitted)?.item);
        meet(!found ? 'none' : fitsIn(found.need, room) ? 'found' : 'found by its flag');
        for (const entry of setAside) set.add(entry);
      }
    });
  });
});

describe('RoomTree', () => {
  it('finds the slots with room in the order of a sort, as pools, rooms and the number of types change', () => {
    forSeeds(10, ['several', 'none', 'slot reused', 'widened while in use'], (dice, meet) => {
      const tree = new RoomTree();
      const model: { slot: number; key: string; pool: number; score: number; room: number[] }[] = [];
      const released = new Set<number>();
      for (let step = 0; step < 300; step++) {
        const width = 1 + Math.floor(step / 80);
        const add = (slot: number, key: string) => {
          const room = dice.several(Math.max(1, width - 1), width, () => dice.between(-2, 9));
          const listed = { slot, key, room, pool: dice.between(0, 2), score: dice.between(0, 6) / 3 };
          if (model.length > 5 && model.every((other) => other.room.length < room.length)) meet('widened while in use');
          tree.add(slot, listed.pool, listed.score, room);
          model.push(listed);
        };
        if (model.length === 0 || dice.chance(0.4)) {
          const key = `${dice.between(0, 99)}-${step}`;
          const slot = tree.claim(key);
          if (released.has(slot)) meet('slot reused');
          add(slot, key);
        } else {
          const [{ slot, key, pool }] = model.splice(dice.between(0, model.length - 1), 1);
          tree.remove(slot, pool);
          if (dice.chance(0.6)) {
            add(slot, key);
          } else {
            tree.release(slot);
            released.add(slot);
          }
        }

        const size = dice.several(1, width + 1, () => dice.pick([0, 0, 1, 4, 8]));
        const pool = dice.between(0, tree.roots.length - 1);
        const expected = model
          .filter((listed) => listed.pool === pool && fitsIn(size, listed.room))
          .sort((a, b) => a.score - b.score || (a.key < b.key ? -1 : 1))
          .map(({ slot }) => slot);
        const offered: number[] = [];
        const root = tree.roots[pool];
        tree.find(root, size, (slot) => offered.push(slot) < 0);
        expect([tree.find(root, size, undefined), ...offered]).toEqual([expected[0] ?? 0, ...expected]);
        // The summary is exact for one type at a time, or searches would not be logarithmic.
        const rooms = model.filter((listed) => listed.pool === pool).map(({ room }) => room[0]);
        expect(tree.mayHold(root, [7])).toBe(Math.max(...rooms) >= 7);
        if (expected.length !== 1) meet(expected.length === 0 ? 'none' : 'several');
      }
    });
  });
});
