import { createHash, randomUUID } from 'node:crypto';
import { EventEmitter, once } from 'node:events';
import { setTimeout } from 'node:timers/promises';
import {
  DeleteMessageBatchCommand,
  ReceiveMessageCommand,
  SendMessageCommand,
  type SQSClient,
} from '@aws-sdk/client-sqs';
import { queueNames, queueUrl, replyQueueName } from '../../lib/local/names.ts';
import { laneOf } from '../../lib/protocol/read-request.ts';
import type { Reply, ReplyMessage } from '../../lib/protocol/replies.ts';
import type { Request } from '../../lib/protocol/requests.ts';
import { cleanUpLater } from '../support/cleanup.ts';
import { eventually } from '../support/eventually.ts';
import { localSqs } from '../support/sqs.ts';

export interface Message {
  type: string;
  body: object;
}

/**
 * A resource manager that uses nothing but the SQS SDK, and checks the promises about replies. Unlike the client
 * library it never resyncs, which would hide a lost reply. It keeps trying while the stack is down.
 */
export class Driver {
  /** Broken promises. */
  readonly problems: string[] = [];
  placements = 0;
  onReply: (reply: Reply) => void = () => {};
  readonly #rmID: string;
  readonly #joinsLate: boolean;
  #url: string;
  #sqs: SQSClient;
  readonly #unanswered = new Set<string>();
  readonly #answered = new Set<string>();
  readonly #digests = { infra: [] as string[], node: [] as string[], allocation: [] as string[] };
  readonly #progress = new EventEmitter().setMaxListeners(0);
  readonly #closing = new AbortController();

  /** With `joinsLate`, each stream may start at any sequence. */
  constructor(url: string, rmID = 'rm-1', { joinsLate = false } = {}) {
    this.#joinsLate = joinsLate;
    this.#rmID = rmID;
    this.#url = url;
    this.#sqs = localSqs(url);
    this.#listen();
    cleanUpLater(() => this.close());
  }

  get answeredCount() {
    return this.#answered.size;
  }

  /** Follows a stack that has restarted on another port. */
  moveTo(url: string) {
    this.#url = url;
    this.#sqs = localSqs(url);
  }

  /** Resolves with the request's id once SQS has acknowledged it. After that it is never sent again. */
  async post({ type, body }: Message) {
    const id = randomUUID();
    const QueueUrl = queueUrl(this.#url, queueNames[laneOf(type as Request['type'])]);
    const MessageBody = JSON.stringify({ type, id, body });
    const input = { QueueUrl, MessageBody, MessageGroupId: this.#rmID, MessageDeduplicationId: id };
    this.#unanswered.add(id);
    await eventually(() => this.#closing.signal.aborted || this.#sqs.send(new SendMessageCommand(input)));
    return id;
  }

  async request(message: Message) {
    const id = await this.post(message);
    await this.until(() => this.#answered.has(id));
  }

  /** Posts in order, and waits for the answers at each change of lane and at the end. */
  async play(messages: Iterable<Message>) {
    let lane: string | undefined;
    for (const message of messages) {
      const next = laneOf(message.type as Request['type']);
      if (next !== lane) await this.allAnswered();
      lane = next;
      await this.post(message);
    }
    await this.allAnswered();
  }

  allAnswered() {
    return this.until(() => this.#unanswered.size === 0);
  }

  async until(isDone: () => boolean) {
    while (!isDone()) {
      await once(this.#progress, 'message', { signal: AbortSignal.timeout(100_000) }).catch(() => {
        const state = `${this.#unanswered.size} requests unanswered, ${this.placements} placements`;
        throw new Error(`no reply for 100 s (${state}) ${this.problems.join('; ')}`);
      });
    }
  }

  close() {
    this.#closing.abort();
  }

  async #listen() {
    const abortSignal = this.#closing.signal;
    const undeleted: string[] = [];
    while (!abortSignal.aborted) {
      const QueueUrl = queueUrl(this.#url, replyQueueName(this.#rmID));
      const receive = new ReceiveMessageCommand({ QueueUrl, MaxNumberOfMessages: 10, WaitTimeSeconds: 20 });
      const Entries = undeleted.splice(0).map((ReceiptHandle, index) => ({ Id: `${index}`, ReceiptHandle }));
      try {
        if (Entries.length > 0) await this.#sqs.send(new DeleteMessageBatchCommand({ QueueUrl, Entries }));
        for (const { Body = '', ReceiptHandle = '' } of (await this.#sqs.send(receive, { abortSignal })).Messages ??
          []) {
          undeleted.push(ReceiptHandle);
          this.#take(Body);
        }
      } catch {
        await setTimeout(50);
      }
    }
  }

  #take(text: string) {
    try {
      this.#check(JSON.parse(text), createHash('md5').update(text).digest('hex'));
    } catch (error) {
      this.problems.push(String(error));
    }
    this.#progress.emit('message');
  }

  #check({ stream, sequence, applied, replies }: ReplyMessage, digest: string) {
    const digests = this.#digests[stream];
    if (sequence <= digests.length) {
      if (digests[sequence - 1] !== digest) this.problems.push(`${stream} message ${sequence} came again, changed`);
      return;
    }
    const isFirstSeen = this.#joinsLate && digests.length === 0;
    if (sequence > digests.length + 1 && !isFirstSeen)
      this.problems.push(`${stream} message ${digests.length + 1} was skipped`);
    digests[sequence - 1] = digest;
    for (const reply of replies) {
      if (reply.type === 'AllocationResponse') this.placements += reply.body.new?.length ?? 0;
      this.onReply(reply);
    }
    for (const id of applied) {
      if (this.#answered.has(id)) this.problems.push(`request ${id} was applied twice`);
      this.#unanswered.delete(id);
      this.#answered.add(id);
    }
  }
}
