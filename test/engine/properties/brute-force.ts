import { fits, minus, type Size } from './sizes.ts';
import { type Machine, mayUse, type Work } from './view.ts';

/** Tries every way of giving each member a node. */
export function canSeat(members: readonly Work[], nodes: readonly Machine[], roomOn: (node: Machine) => Size) {
  const same = members[0].tags['fairlead/gang-same'];
  const seat = (index: number, rooms: readonly Size[], agreed?: string): boolean =>
    index === members.length ||
    nodes.some((node, at) => {
      const value = same && node.attributes[same];
      if (same && (value === undefined || value !== (agreed ?? value))) return false;
      if (node.isDrained || !mayUse(members[index], node) || !fits(members[index].size, rooms[at])) return false;
      return seat(index + 1, rooms.with(at, minus(rooms[at], members[index].size)), value);
    });
  return seat(0, nodes.map(roomOn));
}
