import type { Application } from '../applications/application.ts';
import { type Ask, compareAsks, Flag } from '../applications/ask.ts';
import { leastOf, type Vector } from '../resources/vector.ts';

/** One application's unsignalled asks. Most are signalled in the cycle in which they come, so removal is lazy. */
export class Backlog {
  /** None of the asks needs less of any type. */
  floor: Vector;
  count = 0;
  isStale = false;
  #asks: Ask[] = [];

  constructor(floor: Vector) {
    this.floor = floor;
  }

  add(ask: Ask): void {
    if (this.#asks.length > 2 * this.count + 32) this.inOrder();
    this.#asks.push(ask);
    this.count++;
    this.floor = leastOf(this.floor, ask.shape.vector);
  }

  /** Also raises the floor to what is left. */
  inOrder(): readonly Ask[] {
    const live = this.#asks.filter((ask) => ask.status === 'pending' && !ask.removed && !ask.has(Flag.signalled));
    this.#asks = live.sort(compareAsks).filter((ask, index) => ask !== live[index - 1]);
    let floor = this.#asks[0]?.shape.vector ?? this.floor;
    for (const { shape } of this.#asks) floor = leastOf(floor, shape.vector);
    this.floor = floor;
    return this.#asks;
  }
}

/** Attempted asks that no autoscaler has heard of, and the applications whose chances have risen since the last look. */
export class Unsignalled {
  readonly #backlogged = new Set<Application>();
  readonly #stale = new Set<Application>();
  #areAllStale = false;

  add(ask: Ask): void {
    const { application } = ask;
    if (application.unsignalled === undefined) {
      application.unsignalled = new Backlog(ask.shape.vector);
      this.#backlogged.add(application);
    }
    application.unsignalled.add(ask);
    this.reconsider(application);
  }

  delete({ application }: Ask): void {
    const backlog = application.unsignalled;
    if (backlog === undefined || --backlog.count > 0) return;
    application.unsignalled = undefined;
    this.#backlogged.delete(application);
    this.#stale.delete(application);
  }

  reconsider(application: Application): void {
    const backlog = application.unsignalled;
    if (backlog === undefined || backlog.isStale) return;
    backlog.isStale = true;
    this.#stale.add(application);
  }

  reconsiderAll(): void {
    this.#areAllStale = true;
  }

  budgetFreedBy({ queue, limited }: Application): void {
    if (this.#areAllStale || this.#backlogged.size === 0) return;
    this.#areAllStale = limited.length > 0 || queue.lineage.some((step) => step.parent && step.max);
  }

  takeStale(): Application[] {
    const stale = [...(this.#areAllStale ? this.#backlogged : this.#stale)];
    for (const { unsignalled } of this.#stale) if (unsignalled) unsignalled.isStale = false;
    this.#stale.clear();
    this.#areAllStale = false;
    return stale;
  }
}
