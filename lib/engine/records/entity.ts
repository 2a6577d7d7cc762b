/** Something with a stored record. Call `journal.touch` before changing a stored field, never after. */
export abstract class Entity {
  /** Unique in the cluster, and rising with arrival. */
  readonly serial: number;
  journaled = false;
  removed = false;

  constructor(serial: number) {
    this.serial = serial;
  }
}
