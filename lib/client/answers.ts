import type { Reply, ReplyMessage } from '../protocol/replies.ts';
import { OutcomeUnknownError, RequestRefusedError } from './errors.ts';

interface Waiter {
  readonly unsettledIds: Set<string>;
  readonly replies: Reply[];
  readonly timer: NodeJS.Timeout;
  finish(error?: Error): void;
}

/** Matches reply messages to the requests that wait for them. */
export class Answers {
  readonly #waiters = new Map<string, Waiter>();

  get isWaiting(): boolean {
    return this.#waiters.size > 0;
  }

  has(id: string): boolean {
    return this.#waiters.has(id);
  }

  /** Resolves with the replies to a request once all its parts are applied. Each part's answer renews the timeout. */
  expect(ids: readonly string[], timeoutMs: number): Promise<Reply[]> {
    return new Promise((resolve, reject) => {
      const [id = ''] = ids;
      const giveUp = (): void => {
        const message = `no answer to request ${id} within ${timeoutMs} ms: is this rmID deployed for this IAM role?`;
        waiter.finish(new OutcomeUnknownError(message, id));
      };
      const waiter: Waiter = {
        unsettledIds: new Set(ids),
        replies: [],
        timer: setTimeout(giveUp, timeoutMs),
        finish: (error) => {
          clearTimeout(waiter.timer);
          for (const each of ids) this.#waiters.delete(each);
          if (error) reject(error);
          else resolve(waiter.replies);
        },
      };
      for (const each of ids) this.#waiters.set(each, waiter);
    });
  }

  take(message: ReplyMessage): void {
    for (const reply of message.replies) {
      const waiter = this.#waiters.get(reply.inReplyTo ?? '');
      if (reply.type === 'ErrorResponse') waiter?.finish(new RequestRefusedError(reply.body.reason));
      else waiter?.replies.push(reply);
    }
    for (const id of message.applied) {
      const waiter = this.#waiters.get(id);
      waiter?.unsettledIds.delete(id);
      waiter?.timer.refresh();
      if (waiter?.unsettledIds.size === 0) waiter.finish();
    }
  }

  fail(id: string, error: Error): void {
    this.#waiters.get(id)?.finish(error);
  }

  failAll(reason: string): void {
    for (const id of this.#waiters.keys()) this.fail(id, new OutcomeUnknownError(reason, id));
  }
}
