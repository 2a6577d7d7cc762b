import { setImmediate as nextTurn } from 'node:timers/promises';
import type { RequestMessage } from '../protocol/messages.ts';
import type { Reply } from '../protocol/replies.ts';
import { itemListsOf } from './split.ts';

/** Resolves when the request is posted; `answer` resolves when it is answered. */
export type Post = (request: RequestMessage) => Promise<{ readonly answer: Promise<Reply[]> }>;

interface Batch {
  readonly request: RequestMessage;
  readonly first: unknown[];
  readonly second: unknown[];
  readonly answer: Promise<Reply[]>;
}

/**
 * Joins consecutive requests of one lane. They gather until the next turn of the event loop and for as long as the one
 * before them is being posted, so a quiet RM waits for nothing and a busy one sends few messages.
 */
export class Batcher {
  readonly #post: Post;
  #open: Batch | undefined;
  #latestPost: Promise<unknown> | undefined;

  constructor(post: Post) {
    this.#post = post;
  }

  /** Resolves with the replies to the whole batch. */
  submit(request: RequestMessage): Promise<Reply[]> {
    const lists = itemListsOf(request);
    const open = this.#open;
    const isSameKind = open?.request.type === request.type && open.request.epoch === request.epoch;
    // The first list is applied before the second, so an ask cannot join a batch that already holds a release.
    const joins = lists && isSameKind && (open.second.length === 0 || lists.first.length === 0);
    const batch = joins ? open : this.#start(request);
    for (const item of lists?.first ?? []) batch.first.push(item);
    for (const item of lists?.second ?? []) batch.second.push(item);
    return batch.answer;
  }

  /** Resolves once all that was submitted has been posted, or has failed. */
  async flush(): Promise<void> {
    await this.#latestPost?.catch(() => {});
  }

  #start(request: RequestMessage): Batch {
    // A failure passes down the chain, so that nothing overtakes a request that could not be posted.
    const posting = (this.#latestPost ?? Promise.resolve())
      .then(() => nextTurn())
      .finally(() => {
        if (this.#open === batch) this.#open = undefined;
      })
      .then(() => {
        const body = itemListsOf(request)?.bodyOf(batch.first, batch.second) ?? request.body;
        return this.#post({ ...request, body } as RequestMessage);
      })
      .finally(() => {
        if (this.#latestPost === posting) this.#latestPost = undefined;
      });
    const batch: Batch = { request, first: [], second: [], answer: posting.then(({ answer }) => answer) };
    this.#latestPost = posting;
    this.#open = batch;
    return batch;
  }
}
