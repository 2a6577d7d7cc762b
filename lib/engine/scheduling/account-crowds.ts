// The crowds of a user or a group: one that waits for a slot, and a few that wait for room, by size.
import type { Application } from '../applications/application.ts';
import type { Account } from '../limits/account.ts';
import { needsAccountSlot } from '../limits/gates.ts';
import { hasRoom } from '../resources/bound.ts';
import { fits, leastOf, type Vector } from '../resources/vector.ts';
import { Crowd, type Crowds } from './crowds.ts';

/** In a single crowd, one small ask would keep all the large ones awake whenever a little room was left. */
const ROOM_CROWDS_MAX = 4;

export interface RoomCrowd {
  readonly crowd: Crowd;
  /** No member needs less. */
  floor: Vector;
}

/** The account has no room for `need`. Returns its crowds that have none either, of which one takes in such needs. */
export function crowdsWithoutRoom(account: Account, need: Vector, crowds: Crowds): Crowd[] {
  const isRefused = (floor: Vector): boolean => !hasRoom(account.limit?.resources, account.allocated, floor);
  const known = account.roomCrowds;
  if (!known.some(({ floor }) => fits(floor, need) && isRefused(floor))) {
    const isFull = known.length === ROOM_CROWDS_MAX;
    const near = isFull ? known.findLast(({ floor }) => isRefused(leastOf(floor, need))) : undefined;
    if (near) near.floor = leastOf(near.floor, need);
    else account.roomCrowds = [...known.slice(isFull ? 1 : 0), { crowd: new Crowd(crowds), floor: [...need] }];
  }
  return account.roomCrowds.filter(({ floor }) => isRefused(floor)).map(({ crowd }) => crowd);
}

/** A crowd whose refusal would be the application's too, with nothing to report. `need` is the least of its lines'. */
export function accountCrowdOf(application: Application, need: Vector): Crowd | undefined {
  const { limited, progress, newcomers } = application;
  const awaitsSlot = needsAccountSlot(application) && progress.heldBack && progress.trackedGroup !== undefined;
  const crowds = limited.flatMap(({ slotCrowd, roomCrowds }) => [
    ...(slotCrowd && awaitsSlot ? [slotCrowd] : []),
    ...(newcomers.isEmpty ? closest(roomCrowds, need) : []),
  ]);
  return crowds.find(({ bed }) => bed !== undefined) ?? crowds[0];
}

function closest(roomCrowds: readonly RoomCrowd[], need: Vector): Crowd[] {
  let best: RoomCrowd | undefined;
  for (const each of roomCrowds) if (fits(each.floor, need) && (!best || fits(best.floor, each.floor))) best = each;
  return best ? [best.crowd] : [];
}
