import { describe, expect, it } from 'vitest';
import { Total } from '../../../lib/engine/resources/total.ts';
import { accountCrowdOf, crowdsWithoutRoom } from '../../../lib/engine/scheduling/account-crowds.ts';
import { Crowd, Crowds } from '../../../lib/engine/scheduling/crowds.ts';
import { forSeeds } from '../properties/seeds.ts';
import { fitsIn } from './loose-nodes.ts';

const crowds = new Crowds();
const heldBack = { state: 'Accepted', heldBack: 'quota', trackedGroup: null };

function applicationIn(accounts: object[], progress: object, hasNewAsks = false) {
  const limited = accounts.map((account) => ({ roomCrowds: [], ...account }));
  return { limited, progress, newcomers: { isEmpty: !hasNewAsks } } as never;
}

describe('accountCrowdOf', () => {
  it.each([
    ['has been held back', {}, true],
    ['has yet to be reported as held back', { heldBack: undefined }, false],
    ['has yet to choose its group', { trackedGroup: undefined }, false],
    ['already counts as running', { isCounted: true }, false],
    ['runs', { state: 'Running' }, false],
  ])('judges for the slot crowd an application that %s', (_, progress, isMember) => {
    const slotCrowd = new Crowd(crowds);
    const application = applicationIn([{ slotCrowd }], { ...heldBack, ...progress });
    expect(accountCrowdOf(application, [1])).toBe(isMember ? slotCrowd : undefined);
  });

  it('chooses the highest floor under the need, unless the application has new asks', () => {
    const roomCrowds = [4, 2, 8].map((size) => ({ crowd: new Crowd(crowds), floor: [size, size] }));
    const floorFor = (need: number[], hasNewAsks = false) => {
      const crowd = accountCrowdOf(applicationIn([{ roomCrowds }], { state: 'Running' }, hasNewAsks), need);
      return roomCrowds.find((each) => each.crowd === crowd)?.floor[0];
    };
    expect([floorFor([2, 3]), floorFor([5, 9]), floorFor([9, 9])]).toEqual([2, 4, 8]);
    expect([floorFor([9, 1]), floorFor([2, 3], true)]).toEqual([undefined, undefined]);
  });

  it('prefers a crowd that sleeps', () => {
    const [first, second] = [new Crowd(crowds), new Crowd(crowds)];
    const application = applicationIn([{ slotCrowd: first }, { slotCrowd: second }], heldBack);
    expect(accountCrowdOf(application, [1])).toBe(first);
    second.sleep(new Set());
    expect(accountCrowdOf(application, [1])).toBe(second);
  });
});

describe('crowdsWithoutRoom', () => {
  it('names only crowds that have no room, one of them for the need, and never raises a floor', () => {
    forSeeds(10, ['lowered', 'replaced'], (dice, meet) => {
      const account = { allocated: new Total(), limit: undefined, roomCrowds: [] };
      for (let step = 0; step < 200; step++) {
        const [room, need] = [0, 1].map((least) => [dice.between(least, 9), dice.between(least, 9)]);
        if (fitsIn(need, room)) continue;
        account.limit = { resources: { types: [0, 1], total: new Total() } };
        account.limit.resources.total.add(room, 1);
        const before = new Map(account.roomCrowds.map(({ crowd, floor }) => [crowd, [...floor]]));

        const refused = crowdsWithoutRoom(account as never, need, crowds);
        const floors = new Map<Crowd, number[]>(account.roomCrowds.map(({ crowd, floor }) => [crowd, floor]));
        expect(floors.size).toBeLessThanOrEqual(4);
        expect(refused.filter((crowd) => fitsIn(floors.get(crowd), room))).toHaveLength(0);
        expect(refused.some((crowd) => fitsIn(floors.get(crowd), need))).toBe(true);
        for (const [crowd, floor] of before) {
          expect(fitsIn(floors.get(crowd) ?? floor, floor)).toBe(true);
          if (!floors.has(crowd)) meet('replaced');
          else if (!fitsIn(floor, floors.get(crowd))) meet('lowered');
        }
      }
    });
  });
});
