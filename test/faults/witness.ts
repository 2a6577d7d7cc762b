// A resource manager and an event consumer, which know only what is sent to them and note every broken promise.
import { laneOf } from '../../lib/protocol/read-request.ts';
import type { Reply, ReplyMessage } from '../../lib/protocol/replies.ts';
import type { Lane } from '../../lib/protocol/values.ts';
import type { BusEvent } from '../../lib/store/ports.ts';
import type { Cloud, LaneMessage } from './cloud.ts';

// biome-ignore lint/suspicious/noExplicitAny: requests and details of every shape
export type Json = any;

export interface Sent {
  id: string;
  type: Parameters<typeof laneOf>[0];
  body: Json;
  epoch?: number;
  lane: Lane;
  /** More than one if it was sent again. */
  copies: LaneMessage[];
  replies: Reply[];
  settledIn?: ReplyMessage;
}

export class Witness {
  readonly rmID: string;
  readonly sent = new Map<string, Sent>();
  readonly messages: Record<Lane, ReplyMessage[]> = { infra: [], node: [], allocation: [] };
  readonly events = new Map<number, { type: string; detail: Json }>();
  epoch = 0;
  unsettled = 0;
  onReply = (_reply: Reply, _message: ReplyMessage) => {};
  readonly #cloud: Cloud;
  readonly #firstTexts = new Map<string, string>();

  constructor(cloud: Cloud, rmID = 'rm') {
    this.#cloud = cloud;
    this.rmID = rmID;
    cloud.onReply = (body) => this.#receive(JSON.parse(body));
    cloud.onEvent = (event) => this.#consume(event);
    cloud.onSend = (_url, { body }) => {
      const place = /^\{"incarnation":"\w+","stream":"\w+","sequence":\d+/.exec(body);
      if (place) this.#compare(place[0], body);
    };
  }

  send(type: Sent['type'], body: Json, { epoch, lane = laneOf(type) }: { epoch?: number; lane?: Lane } = {}) {
    const sent: Sent = { id: `request-${this.#cloud.newId()}`, type, body, epoch, lane, copies: [], replies: [] };
    this.sent.set(sent.id, sent);
    this.unsettled++;
    this.sendAgain(sent);
    return sent;
  }

  sendAgain(sent: Sent) {
    const { type, id, epoch, body, lane } = sent;
    const text = JSON.stringify({ type, id, epoch, body: { rmID: this.rmID, ...body } });
    sent.copies.push(this.#cloud.post(lane, this.rmID, text));
  }

  /** The bodies of the allocation stream's replies of one type, from one epoch on. */
  bodies(type: Reply['type'], fromEpoch = 0): Json[] {
    return this.messages.allocation
      .filter(({ epoch }) => epoch >= fromEpoch)
      .flatMap(({ replies }) => replies.filter((reply) => reply.type === type).map(({ body }) => body));
  }

  details(type: string): Json[] {
    const inOrder = [...this.events].sort(([a], [b]) => a - b);
    return inOrder.flatMap(([, event]) => (event.type === type ? [event.detail] : []));
  }

  #compare(name: string, text: string) {
    if ((this.#firstTexts.get(name) ?? text) !== text) this.#cloud.problems.push(`a repeat differs: ${name}`);
    this.#firstTexts.set(name, text);
  }

  #receive(message: ReplyMessage) {
    const { problems } = this.#cloud;
    const earlier = this.messages[message.stream];
    if (message.sequence <= earlier.length) return;
    if (message.sequence > earlier.length + 1) problems.push(`a gap before ${message.stream} ${message.sequence}`);
    if (message.epoch < (earlier.at(-1)?.epoch ?? 0)) problems.push(`the epoch of ${message.stream} went back`);
    earlier.push(message);
    this.epoch = Math.max(this.epoch, message.epoch);
    for (const reply of message.replies) {
      const sent = this.sent.get(reply.inReplyTo ?? '');
      if (sent?.settledIn) problems.push(`${sent.id} was answered after it was settled`);
      sent?.replies.push(reply);
      this.onReply(reply, message);
    }
    for (const id of message.applied) {
      const sent = this.sent.get(id);
      if (!sent) continue;
      if (sent.settledIn) problems.push(`${id} was applied twice`);
      else this.unsettled--;
      sent.settledIn = message;
    }
  }

  #consume({ detailType, detail: text }: BusEvent) {
    const detail = JSON.parse(text);
    this.#compare(`event ${detail.incarnation} ${detail.sequence}`, text);
    this.events.set(detail.sequence, { type: detailType, detail });
  }
}

export function refusalOf(sent: Sent) {
  return sent.replies.find((reply) => reply.type === 'ErrorResponse')?.body;
}
