import { describe, expect, it, vi } from 'vitest';
import { Flag } from '../../../lib/engine/applications/ask.ts';
import { compareSeniority, type Gang, type Roster } from '../../../lib/engine/gangs/gang.ts';
import { Holders } from '../../../lib/engine/gangs/holders.ts';
import { OverdueGangs } from '../../../lib/engine/gangs/overdue.ts';
import { SeniorityWalk } from '../../../lib/engine/gangs/seniority-walk.ts';
import { type Dice, forSeeds } from '../properties/seeds.ts';

function drawRoster(dice: Dice, serial: number) {
  const flags = dice.pick([0, Flag.holding, Flag.triggered, Flag.holding | Flag.triggered]);
  const progress = { trackedGroup: dice.chance(0.15) ? undefined : null };
  const application = { queue: { serial: dice.between(1, 2) }, progress, spec: { user: dice.pick(['ana', 'bo']) } };
  const leader = { serial, application, priority: dice.between(0, 1), has: (flag: number) => (flags & flag) !== 0 };
  return { leader, since: dice.between(0, 5), signature: dice.pick(['small', 'large']) } as Roster;
}

function arePeers(a: Roster, b: Roster) {
  const [one, other] = [a.leader.application, b.leader.application];
  const haveGroups = [one, other].every(({ progress }) => progress.trackedGroup !== undefined);
  return a === b || (haveGroups && a.signature === b.signature && one.queue.serial === other.queue.serial);
}

const userOf = ({ leader }: Roster) => leader.application.spec.user;
const serials = (rosters: Iterable<Roster>) => [...rosters].map(({ leader }) => leader.serial);

describe('OverdueGangs', () => {
  it('lists each leader once, by seniority among its peers', () => {
    forSeeds(10, ['peers', 'listed anew'], (dice, meet) => {
      const overdue = new OverdueGangs();
      const leaders = dice.several(15, 15, (serial) => drawRoster(dice, serial).leader);
      const listed = new Map<Roster['leader'], Roster>();
      for (let step = 0; step < 80; step++) {
        const leader = dice.pick(leaders);
        if (dice.chance(0.6)) {
          if (listed.has(leader)) meet('listed anew');
          listed.set(leader, { ...drawRoster(dice, leader.serial), leader });
          overdue.add(listed.get(leader));
        } else {
          listed.delete(leader);
          overdue.delete(leader);
        }
        const rosters = [...listed.values()].sort(compareSeniority);
        const expected = new Set(rosters.map((a) => serials(rosters.filter((b) => arePeers(a, b))).join()));
        const groups = [...overdue.peers.values()].map((peers) =>
          serials(peers.all.admitted({ admits: () => true }).map(({ roster }) => roster)),
        );
        expect(groups.map(String).sort()).toEqual([...expected].sort());
        expect([overdue.size, overdue.get(leader)?.roster]).toEqual([listed.size, listed.get(leader)]);
        if (groups.length < listed.size) meet('peers');
      }
    });
  });
});

describe('Peers', () => {
  it("finds the next gang without a look at each of a refused owner's", () => {
    const overdue = new OverdueGangs();
    const rosters = Array.from({ length: 1000 }, (_, serial) => {
      const spec = { user: serial === 990 ? 'cy' : ['ana', 'bo'][serial % 2] };
      const application = { queue: { serial: 1 }, progress: { trackedGroup: null }, spec };
      return { leader: { serial, application, priority: 0 }, since: 0, signature: 'small' } as Roster;
    });
    for (const roster of rosters) overdue.add(roster);
    const [ana, bo] = rosters.map(({ leader }) => overdue.get(leader));
    const refused = new Set([ana.kin, bo.kin]);
    const looks = vi.spyOn(refused, 'has');
    expect(ana.peers.next(ana.roster, refused, () => true)?.roster).toBe(rosters[990]);
    expect(looks.mock.calls.length).toBeLessThan(20);
  });
});

describe('SeniorityWalk', () => {
  it('goes through holders that have paid, then by seniority, without the peers that are passed over', () => {
    forSeeds(200, ['paid', 'left out', 'a holder among those passed over', 'recalled', 'same owner'], (dice, meet) => {
      const rosters = dice.several(0, 25, (serial) => drawRoster(dice, serial)).sort(compareSeniority);
      const holders = rosters.filter(() => dice.chance(0.25));
      const overdue = new OverdueGangs();
      for (const roster of rosters) if (!holders.includes(roster) || dice.chance(0.7)) overdue.add(roster);
      const holds = new Holders();
      const application = { queue: { lineage: [] }, accounts: [] };
      for (const roster of [...holders, undefined]) holds.changed({ roster, application, holdingMembers: 1 } as Gang);
      const walk = new SeniorityWalk(holds, overdue);
      const turns = walk[Symbol.iterator]();

      const paid = holders.filter(({ leader }) => leader.has(Flag.holding) && leader.has(Flag.triggered));
      const passedOver: Roster[] = [];
      const recalled: Roster[] = [];
      let refused: Roster[] = [];
      for (const roster of new Set([...paid, ...rosters])) {
        const isHolder = holders.includes(roster);
        if (passedOver.some((senior) => arePeers(senior, roster))) {
          meet(isHolder ? 'a holder among those passed over' : 'left out');
          if (!isHolder) continue;
        }
        if (!isHolder && refused.some((senior) => arePeers(senior, roster) && userOf(senior) === userOf(roster))) {
          meet('same owner');
          continue;
        }
        expect(turns.next().value?.leader.serial).toBe(roster.leader.serial);
        if (paid.includes(roster)) meet('paid');
        if (recalled.some((senior) => arePeers(senior, roster))) meet('recalled');
        if (dice.chance(0.2)) {
          walk.recall();
          recalled.push(...passedOver.splice(0));
          refused = [];
        } else if (dice.chance(0.3)) {
          walk.passOverOwner();
          if (!isHolder) refused.push(roster);
        } else if (dice.chance(0.4)) {
          walk.passOverPeers();
          if (!isHolder) passedOver.push(roster);
        }
      }
      expect(turns.next().done).toBe(true);
    });
  });
});
