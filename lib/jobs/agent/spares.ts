import type { Identity } from './accounts.ts';

/** Enough for a large host's round of tasks. Without a limit, every user who ever ran there would leave as many. */
export const sparesMax = 512;

const keyOf = (owner: Identity | undefined): string => `${owner?.uid}:${owner?.gid}`;

/** What tasks have finished with. It goes only to later tasks of the same user and group, who could reach it anyway. */
export class SparesByOwner<Spare> {
  readonly #spares: { readonly key: string; readonly spare: Spare }[] = [];
  readonly #discard: (spare: Spare) => void;

  /** `discard` gets the oldest when there are too many. */
  constructor(discard: (spare: Spare) => void) {
    this.#discard = discard;
  }

  take(owner: Identity | undefined): Spare | undefined {
    const wanted = keyOf(owner);
    const place = this.#spares.findLastIndex(({ key }) => key === wanted);
    return place < 0 ? undefined : this.#spares.splice(place, 1)[0]?.spare;
  }

  put(owner: Identity | undefined, spare: Spare): void {
    this.#spares.push({ key: keyOf(owner), spare });
    const oldest = this.#spares.length > sparesMax ? this.#spares.shift() : undefined;
    if (oldest) this.#discard(oldest.spare);
  }
}
