import type { Store } from './store.ts';

const windowMs = 5 * 60_000;

interface Sighting {
  readonly key: string;
  readonly id: string;
  readonly sequence: number;
  readonly at: number;
}

/** The deduplication ids that one FIFO queue accepted in the last five minutes, deleted messages included. */
export class DeduplicationWindow {
  readonly #store: Store;
  readonly #prefix: string;
  /** Oldest first. */
  readonly #seen = new Map<string, Sighting>();

  constructor(store: Store, queueName: string) {
    this.#store = store;
    this.#prefix = `seen/${queueName}/`;
  }

  async load(): Promise<void> {
    const sightings = await this.#store.list<Sighting>(this.#prefix);
    for (const sighting of sightings.sort((a, b) => a.at - b.at)) this.#seen.set(sighting.key, sighting);
  }

  find(key: string, now: number): Sighting | undefined {
    this.expire(now);
    return this.#seen.get(key);
  }

  add(sighting: Sighting): void {
    this.#seen.set(sighting.key, sighting);
    this.#store.put(this.#prefix + sighting.key, JSON.stringify(sighting));
  }

  expire(now: number): void {
    for (const { key, at } of this.#seen.values()) {
      if (at + windowMs > now) return;
      this.#seen.delete(key);
      this.#store.delete(this.#prefix + key);
    }
  }
}
