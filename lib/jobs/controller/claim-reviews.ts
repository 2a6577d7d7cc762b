import type { WorkQueue } from './work-queue.ts';

/** How long a host has to claim a task before it counts as quiet. */
export const claimMs = 5000;
/** A job's placements within this time share one review, which may thus come this much too early for some of them. */
export const sharedReviewMs = 1000;

/** Asks for the reviews that check whether placements were claimed. */
export class ClaimReviews {
  readonly #work: WorkQueue;
  readonly #now: () => number;
  #recent = { since: Number.NEGATIVE_INFINITY, jobs: new Set<string>() };

  constructor({ work, now }: { work: WorkQueue; now(): number }) {
    this.#work = work;
    this.#now = now;
  }

  async request(ids: readonly string[]): Promise<void> {
    const now = this.#now();
    if (Math.abs(now - this.#recent.since) >= sharedReviewMs) this.#recent = { since: now, jobs: new Set() };
    const recent = this.#recent.jobs;
    const jobs = ids.filter((id) => !recent.has(id));
    if (jobs.length === 0) return;
    await this.#work.post({ kind: 'review', jobs }, claimMs);
    for (const id of jobs) recent.add(id);
  }
}
