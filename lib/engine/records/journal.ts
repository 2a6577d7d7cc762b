import type { Entity } from './entity.ts';

/** Sees each entity once, just before its first change. `isNew` means that there was nothing before. */
export interface Witness {
  entity(entity: Entity, isNew: boolean): void;
  setup(): void;
}

/** Remembers what has changed since the records were last taken. */
export class Journal {
  /** Counts every change, kept or not. */
  changeCount = 0;
  witness: Witness | undefined = undefined;
  isSetupChanged = false;
  changed: Entity[] = [];
  readonly #keepsChanges: boolean;

  constructor(keepsChanges: boolean) {
    this.#keepsChanges = keepsChanges;
  }

  get isEmpty(): boolean {
    return this.changed.length === 0 && !this.isSetupChanged;
  }

  touch(entity: Entity): void {
    this.#note(entity, false);
  }

  /** Call when the time decides where an entity stands in the agenda: a preview may run ahead of the clock. */
  relisted(entity: Entity): void {
    if (this.witness) this.touch(entity);
  }

  create(entity: Entity): void {
    this.#note(entity, true);
  }

  touchSetup(): void {
    this.changeCount++;
    if (this.isSetupChanged || !(this.#keepsChanges || this.witness)) return;
    this.isSetupChanged = true;
    this.witness?.setup();
  }

  clear(): void {
    for (const entity of this.changed) entity.journaled = false;
    this.changed = [];
    this.isSetupChanged = false;
  }

  #note(entity: Entity, isNew: boolean): void {
    this.changeCount++;
    if (!(this.#keepsChanges || this.witness) || entity.journaled) return;
    entity.journaled = true;
    this.changed.push(entity);
    this.witness?.entity(entity, isNew);
  }
}
