import { limits } from '../../protocol/limits.ts';
import type { Reply, ReplyMessage } from '../../protocol/replies.ts';
import { stringifyExact } from '../../protocol/wire.ts';
import type { Settled } from '../recent-replies.ts';
import { splitByBytes } from './split.ts';

/** Room for a message's header, and the incarnation that is added on sending. */
const headerBytes = 256;
/** One request's replies may take this much of what REST keeps; later parts are left out there. */
const settledLengthMax = limits.recentRepliesLength / 2;

export type MessageHeader = Omit<ReplyMessage, 'incarnation' | 'applied' | 'replies'>;

/** Packs replies into numbered messages, whose boundaries and bytes are then fixed for good. */
export class ReplyWriter {
  readonly messages: string[] = [];
  readonly settled: Settled[] = [];
  readonly #bytesMax: number;
  readonly #nextHeader: () => MessageHeader;
  #applied: string[] = [];
  #replies: string[] = [];
  #bytes = 0;
  #announcing = false;
  #answer: string[] = [];
  #answerLength = 0;

  /** `nextHeader` is called once for each message, as it is closed. */
  constructor(bytesMax: number, nextHeader: () => MessageHeader) {
    this.#bytesMax = bytesMax - headerBytes;
    this.#nextHeader = nextHeader;
  }

  add(reply: Reply): void {
    const print = (body: object) => stringifyExact({ type: reply.type, inReplyTo: reply.inReplyTo, body });
    // Half a verdict would read as a verdict of its own.
    const isVerdict = reply.type === 'RegisterResourceManagerResponse' || reply.type === 'UpdateConfigurationResponse';
    const bytesMax = isVerdict ? Infinity : this.#bytesMax;
    for (const { text, bytes } of splitByBytes<object>(reply.body, { print, bytesMax, keepEmptyLists: false })) {
      this.#makeRoom(bytes);
      this.#replies.push(text);
      if (reply.inReplyTo === undefined) continue;
      this.#answerLength += text.length;
      if (this.#answerLength <= settledLengthMax) this.#answer.push(text);
    }
  }

  /** Follows the request's last reply, so that whoever sees its id in `applied` has seen them all. */
  settle(id: string | undefined): void {
    if (id === undefined) return;
    const text = stringifyExact(id);
    this.#makeRoom(Buffer.byteLength(text));
    this.#applied.push(text);
    this.settled.push([id, `[${this.#answer.join(',')}]`]);
    this.#answer = [];
    this.#answerLength = 0;
  }

  /** Asks for a message even if there is nothing else to say, for the sake of its header. */
  announce(): void {
    this.#announcing = true;
  }

  close(): void {
    if (this.#bytes === 0 && !this.#announcing) return;
    const header = JSON.stringify(this.#nextHeader()).slice(0, -1);
    this.messages.push(`${header},"applied":[${this.#applied.join(',')}],"replies":[${this.#replies.join(',')}]}`);
    this.#applied = [];
    this.#replies = [];
    this.#bytes = 0;
    this.#announcing = false;
  }

  #makeRoom(bytes: number): void {
    if (this.#bytes > 0 && this.#bytes + bytes >= this.#bytesMax) this.close();
    this.#bytes += bytes + 1;
  }
}
