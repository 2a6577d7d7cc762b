// To wake ten thousand sleepers for one free place, and see all but one fail again, would make every cycle as long as
// the backlog. So those who are refused for one reason form a crowd. They stay in the agenda under the crowd's flag, and
// only the crowd sleeps: one refusal hides them all, and one waking shows them all.
import type { Application } from '../applications/application.ts';
import type { Account } from '../limits/account.ts';
import { needsAccountSlot } from '../limits/gates.ts';
import { fits, type Vector } from '../resources/vector.ts';
import type { Bed } from './waitlist.ts';

/** Agenda flags. Every entry has this one or a crowd's. */
export const UNCROWDED = 16;
const FLAGS = 25;
export const CROWD_FLAGS: number = UNCROWDED * (2 ** (FLAGS + 1) - 1);
/** Crowds share the flags, and one that is awake shows the others of its flag. So only many refusals make one. */
export const REFUSALS_PER_CROWD = 16;

export class Crowd {
  readonly flag: number;
  /** Undefined while it is awake. */
  bed: Bed<Crowd> | undefined = undefined;
  /** In an account's crowd for room: no member needs less. */
  floor: Vector | undefined = undefined;

  constructor(flag: number) {
    this.flag = flag;
  }
}

export class Crowds {
  /** The flags of the entries that are worth a visit. */
  hopeful: number = UNCROWDED;
  readonly #awakeByFlag = new Map<number, number>();
  #founded = 0;

  found(): Crowd {
    const crowd = new Crowd(UNCROWDED << (1 + (this.#founded++ % FLAGS)));
    this.#count(crowd, 1);
    return crowd;
  }

  sleep(crowd: Crowd, bed: Bed<Crowd>): void {
    if (crowd.bed !== undefined) return;
    crowd.bed = bed;
    bed.add(crowd);
    this.#count(crowd, -1);
  }

  wake(crowd: Crowd): void {
    if (crowd.bed === undefined) return;
    crowd.bed.delete(crowd);
    crowd.bed = undefined;
    this.#count(crowd, 1);
  }

  /** Call when the shape or account that they belong to has gone. */
  disband(...crowds: (Crowd | undefined)[]): void {
    for (const crowd of crowds) {
      if (crowd?.bed) crowd.bed.delete(crowd);
      else if (crowd) this.#count(crowd, -1);
    }
  }

  #count({ flag }: Crowd, change: number): void {
    const awake = (this.#awakeByFlag.get(flag) ?? 0) + change;
    this.#awakeByFlag.set(flag, awake);
    this.hopeful = awake > 0 ? this.hopeful | flag : this.hopeful & ~flag;
  }
}

/** A crowd whose refusal would be the application's too, with nothing to report. `need` is the least of its lines'. */
export function accountCrowdOf(application: Application, need: Vector): Crowd | undefined {
  const { limited, progress, newcomers } = application;
  const awaitsSlot = needsAccountSlot(application) && progress.heldBack && progress.trackedGroup !== undefined;
  const crowdsIn = ({ slotCrowd, roomCrowd }: Account): Crowd[] => [
    ...(slotCrowd && awaitsSlot ? [slotCrowd] : []),
    ...(roomCrowd?.floor && newcomers.isEmpty && fits(roomCrowd.floor, need) ? [roomCrowd] : []),
  ];
  const crowds = limited.flatMap(crowdsIn);
  return crowds.find(({ bed }) => bed !== undefined) ?? crowds[0];
}
