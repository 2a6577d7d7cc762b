import type { Application } from '../applications/application.ts';
import type { Ask } from '../applications/ask.ts';
import { leastOf, type Vector } from '../resources/vector.ts';

export interface Backlog {
  readonly asks: Set<Ask>;
  /** None of the asks needs less of any type. */
  floor: Vector;
}

/** Attempted asks that no autoscaler has heard of, and the applications whose chances have risen since the last look. */
export class Unsignalled {
  readonly backlogs = new Map<Application, Backlog>();
  readonly #stale = new Set<Application>();
  #areAllStale = false;

  add(ask: Ask): void {
    const { application } = ask;
    const backlog = this.backlogs.get(application);
    if (backlog) {
      backlog.asks.add(ask);
      backlog.floor = leastOf(backlog.floor, ask.shape.vector);
    } else {
      this.backlogs.set(application, { asks: new Set([ask]), floor: ask.shape.vector });
    }
    this.#stale.add(application);
  }

  delete(ask: Ask): void {
    const backlog = this.backlogs.get(ask.application);
    if (!backlog?.asks.delete(ask) || backlog.asks.size > 0) return;
    this.backlogs.delete(ask.application);
    this.#stale.delete(ask.application);
  }

  reconsider(application: Application): void {
    if (this.backlogs.has(application)) this.#stale.add(application);
  }

  reconsiderAll(): void {
    this.#areAllStale = true;
  }

  budgetFreedBy({ queue, limited }: Application): void {
    if (this.#areAllStale || this.backlogs.size === 0) return;
    this.#areAllStale = limited.length > 0 || queue.lineage.some((step) => step.parent && step.max);
  }

  takeStale(): Application[] {
    const stale = [...(this.#areAllStale ? this.backlogs.keys() : this.#stale)];
    this.#stale.clear();
    this.#areAllStale = false;
    return stale;
  }
}
