import { limits } from '../protocol/limits.ts';
import type { Reply } from '../protocol/replies.ts';

/** A request's id, and the JSON list of its replies. */
export type Settled = readonly [id: string, replies: string];

/** The replies to a lane's latest requests, for REST. */
export class RecentReplies {
  readonly #replies = new Map<string, string>();
  #length = 0;

  add(settled: readonly Settled[]): void {
    for (const [id, replies] of settled) {
      this.#remove(id);
      this.#replies.set(id, replies);
      this.#length += replies.length;
    }
    for (const oldest of this.#replies.keys()) {
      if (this.#replies.size <= limits.recentRequestsKept && this.#length <= limits.recentRepliesLength) break;
      this.#remove(oldest);
    }
  }

  to(id: string): readonly Reply[] | undefined {
    const replies = this.#replies.get(id);
    return replies === undefined ? undefined : JSON.parse(replies);
  }

  save(): Settled[] {
    return [...this.#replies];
  }

  #remove(id: string): void {
    this.#length -= this.#replies.get(id)?.length ?? 0;
    this.#replies.delete(id);
  }
}
