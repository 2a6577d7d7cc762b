import type { Envelope } from './message.ts';

export interface Held {
  readonly envelope: Envelope;
  readonly group: Group;
  state: 'visible' | 'delayed' | 'in-flight';
  timer?: NodeJS.Timeout;
  receiveCount: number;
  firstReceivedAt?: number;
  receiptHandle?: string;
}

interface Group {
  readonly key: string;
  readonly messages: Set<Held>;
  inFlight: number;
}

/** Which messages may be handed out, and in what order. A standard queue gives each message a group of its own. */
export class Backlog {
  /** By sequence, oldest first. */
  readonly messages = new Map<number, Held>();
  bytes = 0;
  readonly #groups = new Map<string, Group>();
  /** Groups with nothing in flight and a visible first message, the longest waiting first. */
  readonly #ready = new Set<Group>();
  readonly #onReady: () => void;

  constructor(onReady: () => void) {
    this.#onReady = onReady;
  }

  add(envelope: Envelope, key: string): void {
    const group = this.#groups.get(key) ?? { key, messages: new Set(), inFlight: 0 };
    const held: Held = { envelope, group, state: 'visible', receiveCount: 0 };
    this.#groups.set(key, group);
    group.messages.add(held);
    this.messages.set(envelope.sequence, held);
    this.bytes += envelope.bytes;
    this.hide(held, 'delayed', envelope.availableAt - Date.now());
  }

  /** The messages that a receive could take now. Do not change the backlog while iterating. */
  *available(): Generator<Held> {
    for (const group of this.#ready) {
      for (const held of group.messages) {
        if (held.state !== 'visible') break;
        yield held;
      }
    }
  }

  hide(held: Held, state: 'delayed' | 'in-flight', forMs: number): void {
    this.#setState(held, forMs > 0 ? state : 'visible');
    if (forMs > 0) held.timer = setTimeout(() => this.hide(held, state, 0), forMs).unref();
    this.#review(held.group);
  }

  remove(held: Held): void {
    this.#setState(held, 'visible');
    this.messages.delete(held.envelope.sequence);
    this.bytes -= held.envelope.bytes;
    held.group.messages.delete(held);
    if (held.group.messages.size === 0) this.#groups.delete(held.group.key);
    this.#review(held.group);
  }

  #setState(held: Held, state: Held['state']): void {
    clearTimeout(held.timer);
    held.group.inFlight += Number(state === 'in-flight') - Number(held.state === 'in-flight');
    held.state = state;
  }

  #review(group: Group): void {
    const [first] = group.messages;
    if (group.inFlight === 0 && first?.state === 'visible') {
      this.#ready.add(group);
      this.#onReady();
    } else {
      this.#ready.delete(group);
    }
  }
}
