import { type Channel, channels, type Head } from '../../store/head.ts';
import { OutboxSender } from '../../store/outbox.ts';
import type { ClusterLink, StreamName } from '../cluster-link.ts';
import { carrierFor } from './carriers.ts';

const restAfterFailureMs = 1000;

interface Pump {
  readonly sender: OutboxSender;
  head: Head;
  running?: Promise<void>;
  failedAt?: number;
}

/** Empties outboxes in the background, each channel by itself, so that no send holds up scheduling or another send. */
export class Dispatcher {
  readonly #link: ClusterLink;
  readonly #stopAt: number;
  readonly #pumps = new Map<string, Pump>();

  constructor(link: ClusterLink, stopAt: number) {
    this.#link = link;
    this.#stopAt = stopAt;
  }

  get busy(): boolean {
    return [...this.#pumps.values()].some((pump) => pump.running);
  }

  /** Starts on whatever `head` owes. A failure is logged, and the messages stay in the outbox. */
  dispatch(name: StreamName, head: Head, chosen: readonly Channel[] = channels): void {
    for (const channel of chosen.filter((each) => head.owes(each))) {
      const pump = this.#pumps.get(`${name} ${channel}`) ?? {
        sender: new OutboxSender(this.#link.streams[name], channel, carrierFor(this.#link, name, channel)),
        head,
      };
      this.#pumps.set(`${name} ${channel}`, pump);
      if (head.sequence >= pump.head.sequence) pump.head = head;
      const resting = pump.failedAt !== undefined && this.#link.now() < pump.failedAt + restAfterFailureMs;
      if (!pump.running && !resting && this.#canSend(pump)) pump.running = this.#run(pump, name, channel);
    }
  }

  /** Waits for every send under way, and tells whether all that was dispatched has gone. */
  async finish(): Promise<boolean> {
    const pumps = [...this.#pumps.values()];
    await Promise.all(pumps.map((pump) => pump.running));
    return pumps.every((pump) => pump.failedAt === undefined && !pump.sender.owes(pump.head));
  }

  #canSend(pump: Pump): boolean {
    return pump.sender.owes(pump.head) && this.#link.now() < this.#stopAt;
  }

  async #run(pump: Pump, stream: StreamName, channel: Channel): Promise<void> {
    const { rmID, runtime } = this.#link;
    try {
      // More may be committed while the cursor is being saved.
      do await pump.sender.flush(() => pump.head, this.#stopAt);
      while (this.#canSend(pump));
      pump.failedAt = undefined;
    } catch (error) {
      pump.failedAt = this.#link.now();
      runtime.telemetry.warn('A send failed, and will be tried again', { rmID, stream, channel, error });
      runtime.telemetry.measure(rmID, { SendFailures: 1 });
    }
    pump.running = undefined;
  }
}
