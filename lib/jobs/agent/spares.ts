import type { Identity } from './accounts.ts';

/** What tasks have finished with. It goes only to later tasks of the same user and group, who could reach it anyway. */
export class SparesByOwner<Spare> {
  readonly #spares = new Map<string, Spare[]>();

  of(owner: Identity | undefined): Spare[] {
    const key = `${owner?.uid}:${owner?.gid}`;
    const spares = this.#spares.get(key) ?? [];
    this.#spares.set(key, spares);
    return spares;
  }
}
