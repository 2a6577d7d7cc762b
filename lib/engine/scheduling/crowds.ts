// To wake ten thousand sleepers for one free place, and see all but one fail again, would make every cycle as long as
// the backlog. So those who are refused for one reason form a crowd. They stay in the agenda under the crowd's flag, and
// only the crowd sleeps: one refusal hides them all, and one waking shows them all.
import type { Bed } from './waitlist.ts';

/** Agenda flags. Every entry has this one or a crowd's. */
export const UNCROWDED = 16;
const FLAGS = 25;
export const CROWD_FLAGS: number = UNCROWDED * (2 ** (FLAGS + 1) - 1);
/** Crowds may have to share flags, and one that is awake shows the others of its flag. So only many refusals make one. */
export const REFUSALS_PER_CROWD = 16;

/** The flags, and which of them are worth a visit. */
export class Crowds {
  hopeful: number = UNCROWDED;
  readonly #banners = Array.from({ length: FLAGS }, (_, bit) => ({ flag: UNCROWDED << (bit + 1), users: 0, awake: 0 }));

  /** The flag that the fewest crowds have. */
  take(): Banner {
    const banner = this.#banners.reduce((best, each) => (each.users < best.users ? each : best));
    banner.users++;
    return banner;
  }

  countAwake(banner: Banner, change: number): void {
    banner.awake += change;
    this.hopeful = banner.awake > 0 ? this.hopeful | banner.flag : this.hopeful & ~banner.flag;
  }
}

interface Banner {
  readonly flag: number;
  users: number;
  awake: number;
}

export class Crowd {
  /** Undefined while it is awake. */
  bed: Bed<Crowd> | undefined = undefined;
  readonly #crowds: Crowds;
  /** Only a crowd with members has a flag: an empty one is never refused, and would keep a shared flag awake. */
  #banner: Banner | undefined = undefined;
  #members = 0;

  constructor(crowds: Crowds) {
    this.#crowds = crowds;
  }

  /** Returns the flag that the new member goes by until it leaves. */
  join(): number {
    this.#banner ??= this.#crowds.take();
    if (this.#members++ === 0 && this.bed === undefined) this.#crowds.countAwake(this.#banner, 1);
    return this.#banner.flag;
  }

  leave(): void {
    if (--this.#members > 0 || this.#banner === undefined) return;
    if (this.bed === undefined) this.#crowds.countAwake(this.#banner, -1);
    this.#banner.users--;
    this.#banner = undefined;
  }

  sleep(bed: Bed<Crowd>): void {
    if (this.bed !== undefined) return;
    this.bed = bed;
    bed.add(this);
    if (this.#banner !== undefined) this.#crowds.countAwake(this.#banner, -1);
  }

  wake(): void {
    if (this.bed === undefined) return;
    this.bed.delete(this);
    this.bed = undefined;
    if (this.#banner !== undefined) this.#crowds.countAwake(this.#banner, 1);
  }
}

/** Moves a line or an application into a crowd, or out of all. Returns its flag. */
export function enrol(member: { crowd: Crowd | undefined }, crowd: Crowd | undefined): number {
  const flag = crowd === undefined ? UNCROWDED : crowd.join();
  member.crowd?.leave();
  member.crowd = crowd;
  return flag;
}
