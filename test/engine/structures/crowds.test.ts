import { describe, expect, it } from 'vitest';
import { accountCrowdOf, CROWD_FLAGS, Crowd, Crowds, UNCROWDED } from '../../../lib/engine/scheduling/crowds.ts';
import { forSeeds } from '../properties/seeds.ts';

describe('Crowds', () => {
  it('shows a flag exactly while some crowd of that flag is awake', () => {
    forSeeds(5, ['shown by another of its flag', 'hidden', 'disbanded asleep', 'disbanded awake'], (dice, meet) => {
      const crowds = new Crowds();
      const beds = [new Set<Crowd>(), new Set<Crowd>()];
      const bedOf = new Map<Crowd, Set<Crowd> | undefined>();
      for (let step = 0; step < 400; step++) {
        const crowd = dice.pick([...bedOf.keys()]);
        if (!crowd || dice.chance(0.2)) {
          bedOf.set(crowds.found(), undefined);
        } else if (dice.chance(0.1)) {
          meet(bedOf.get(crowd) ? 'disbanded asleep' : 'disbanded awake');
          crowds.disband(undefined, crowd);
          bedOf.delete(crowd);
        } else if (dice.chance(0.6)) {
          const bed = dice.pick(beds);
          crowds.sleep(crowd, bed);
          bedOf.set(crowd, bedOf.get(crowd) ?? bed);
          meet(crowds.hopeful & crowd.flag ? 'shown by another of its flag' : 'hidden');
        } else {
          crowds.wake(crowd);
          bedOf.set(crowd, undefined);
        }
        const inBed = (bed?: Set<Crowd>) => [...bedOf.keys()].filter((each) => bedOf.get(each) === bed);
        expect(crowds.hopeful).toBe(inBed(undefined).reduce((flags, { flag }) => flags | flag, UNCROWDED));
        for (const bed of beds) {
          expect([bed.size, inBed(bed).every((each) => bed.has(each))]).toEqual([inBed(bed).length, true]);
        }
      }
    });
  });

  it('gives out every crowd flag before it repeats one, and no other flag', () => {
    const crowds = new Crowds();
    const flags = Array.from({ length: 100 }, () => crowds.found().flag);
    const distinct = [...new Set(flags)];
    expect(flags.slice(0, distinct.length)).toEqual(distinct);
    expect(distinct.reduce((sum, flag) => sum + flag, UNCROWDED)).toBe(CROWD_FLAGS);
    expect(crowds.hopeful).toBe(CROWD_FLAGS);
  });
});

describe('accountCrowdOf', () => {
  const heldBack = { state: 'Accepted', heldBack: 'quota', trackedGroup: null };
  const applicationIn = (limited: object[], progress: object, hasNewAsks = false) =>
    ({ limited, progress, newcomers: { isEmpty: !hasNewAsks } }) as never;

  it.each([
    ['has been held back', {}, true],
    ['has yet to be reported as held back', { heldBack: undefined }, false],
    ['has yet to choose its group', { trackedGroup: undefined }, false],
    ['already counts as running', { isCounted: true }, false],
    ['runs', { state: 'Running' }, false],
  ])('judges for the slot crowd an application that %s', (_, progress, isMember) => {
    const slotCrowd = new Crowd(32);
    const application = applicationIn([{ slotCrowd }], { ...heldBack, ...progress });
    expect(accountCrowdOf(application, [1])).toBe(isMember ? slotCrowd : undefined);
  });

  it('takes into the crowd for room those that need at least its floor and have no new asks', () => {
    const roomCrowd = Object.assign(new Crowd(32), { floor: [2, 2] });
    const crowdOf = (need: number[], hasNewAsks = false) =>
      accountCrowdOf(applicationIn([{ roomCrowd }], { state: 'Running' }, hasNewAsks), need);
    expect(crowdOf([2, 3])).toBe(roomCrowd);
    expect([crowdOf([9, 1]), crowdOf([2, 3], true)]).toEqual([undefined, undefined]);
  });

  it('prefers a crowd that sleeps', () => {
    const crowds = new Crowds();
    const [first, second] = [crowds.found(), crowds.found()];
    const application = applicationIn([{ slotCrowd: first }, { slotCrowd: second }], heldBack);
    expect(accountCrowdOf(application, [1])).toBe(first);
    crowds.sleep(second, new Set());
    expect(accountCrowdOf(application, [1])).toBe(second);
  });
});
