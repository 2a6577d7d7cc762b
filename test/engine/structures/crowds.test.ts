import { describe, expect, it } from 'vitest';
import { CROWD_FLAGS, Crowd, Crowds, enrol, UNCROWDED } from '../../../lib/engine/scheduling/crowds.ts';
import { forSeeds } from '../properties/seeds.ts';

describe('Crowds', () => {
  it('shows a flag exactly while one of its members is in a crowd that is awake', () => {
    forSeeds(5, ['shown by another of its flag', 'hidden', 'an empty crowd is awake'], (dice, meet) => {
      const crowds = new Crowds();
      const all = dice.several(60, 60, () => new Crowd(crowds));
      const members = dice.several(60, 60, () => ({ crowd: undefined, flag: UNCROWDED }));
      const bed = new Set<Crowd>();
      for (let step = 0; step < 600; step++) {
        const [member, crowd] = [dice.pick(members), dice.pick(all)];
        if (dice.chance(0.5)) member.flag = enrol(member, dice.chance(0.8) ? crowd : undefined);
        else if (dice.chance(0.6)) crowd.sleep(bed);
        else crowd.wake();
        expect(bed.has(crowd)).toBe(crowd.bed === bed);
        const awake = members.filter((each) => !bed.has(each.crowd));
        expect(crowds.hopeful).toBe(awake.reduce((flags, { flag }) => flags | flag, UNCROWDED));
        if (bed.has(member.crowd)) meet(crowds.hopeful & member.flag ? 'shown by another of its flag' : 'hidden');
        if (!crowd.bed && members.every((each) => each.crowd !== crowd)) meet('an empty crowd is awake');
      }
    });
  });

  it('shares a flag only while all are taken', () => {
    const crowds = new Crowds();
    const all = Array.from({ length: 25 }, () => new Crowd(crowds));
    const flags = all.map((crowd) => crowd.join());
    expect(flags.reduce((sum, flag) => sum + flag, UNCROWDED)).toBe(CROWD_FLAGS);
    all[7].leave();
    expect(new Crowd(crowds).join()).toBe(flags[7]);
    expect(flags).toContain(new Crowd(crowds).join());
  });
});
