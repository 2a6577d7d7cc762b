import { messagesOf } from './entry.ts';
import { GapError } from './format.ts';
import { type Cursor, cursorText, type Head, later } from './head.ts';
import type { Channel, HeadItem } from './head-item.ts';
import type { Stream } from './stream.ts';

const entriesPerRead = 16;
const sendsPerCursorWrite = 32;

export interface Transport {
  /** The most messages that one `send` is given. */
  readonly batchSize: number;
  /** Delivers all of the messages, or throws. `at` is the place of the first, which is the same on every repeat. */
  send(messages: readonly string[], at: Cursor): Promise<void>;
}

export async function advanceCursor(stream: Stream, channel: Channel, cursor: Cursor): Promise<void> {
  const name = `${channel}Next` as const;
  await stream.updateHead({ [name]: cursorText(cursor) }, [{ name, below: cursorText(cursor) }]);
}

/** Sends one channel's messages of the entry `sequence`, for a writer that knows all earlier ones to be sent. */
export async function sendAll(transport: Transport, sequence: number, messages: readonly string[]): Promise<void> {
  for (let offset = 0; offset < messages.length; offset += transport.batchSize) {
    await transport.send(messages.slice(offset, offset + transport.batchSize), { sequence, offset });
  }
}

/** Moves the cursors past the entry `sequence`. That is one write, which also sets `hints`, unless another sender was quicker. */
export async function markSent(
  stream: Stream,
  sequence: number,
  sent: readonly Channel[],
  hints: HeadItem,
): Promise<void> {
  const cursor = { sequence: sequence + 1, offset: 0 };
  const when = sent.map((channel) => ({ name: `${channel}Next` as const, below: cursorText(cursor) }));
  const set = { ...hints, ...Object.fromEntries(when.map(({ name, below }) => [name, below])) };
  if (Object.keys(set).length === 0 || (await stream.updateHead(set, when))) return;
  for (const channel of sent) await advanceCursor(stream, channel, cursor);
}

/** Sends one channel of a stream's outbox in order, and records how far it got. Several may run at once. */
export class OutboxSender {
  readonly #stream: Stream;
  readonly #channel: Channel;
  readonly #transport: Transport;
  #cursor: Cursor = { sequence: 1, offset: 0 };
  #unsaved = 0;

  constructor(stream: Stream, channel: Channel, transport: Transport) {
    this.#stream = stream;
    this.#channel = channel;
    this.#transport = transport;
  }

  owes(head: Head): boolean {
    return later(this.#cursor, head.cursor(this.#channel)).sequence <= head.lastOwing(this.#channel);
  }

  /** Sends what the `latest` head owes, however often that moves on, until the clock passes `stopAt`. */
  async flush(latest: () => Head, stopAt: number): Promise<void> {
    try {
      while (this.owes(latest()) && this.#stream.ports.clock.now() < stopAt) {
        this.#cursor = later(this.#cursor, latest().cursor(this.#channel));
        for await (const messages of this.#read(latest())) {
          if (!(await this.#sendEntry(messages, stopAt))) return;
        }
      }
    } finally {
      await this.#save();
    }
  }

  /** The channel's messages in some entries from the cursor on. Each entry is unpacked only when its turn comes. */
  async *#read(head: Head): AsyncGenerator<readonly string[]> {
    const { sequence } = this.#cursor;
    const fresh = this.#stream.freshMessages[this.#channel].get(sequence);
    if (fresh) return yield fresh;
    try {
      const count = Math.min(entriesPerRead, head.lastOwing(this.#channel) - sequence + 1);
      for (const entry of await this.#stream.read(head, sequence, count)) yield messagesOf(entry, this.#channel);
    } catch (error) {
      if (!(error instanceof GapError)) throw error;
      // Entries go only once the cursor has passed them, so another sender must have been quicker.
      this.#cursor = later(this.#cursor, (await this.#stream.readHead()).cursor(this.#channel));
      if (this.#cursor.sequence === sequence) throw error;
    }
  }

  async #sendEntry(messages: readonly string[], stopAt: number): Promise<boolean> {
    const { sequence } = this.#cursor;
    while (this.#cursor.offset < messages.length) {
      if (this.#stream.ports.clock.now() >= stopAt) return false;
      if (this.#unsaved >= sendsPerCursorWrite) await this.#save();
      const { offset } = this.#cursor;
      const batch = messages.slice(offset, offset + this.#transport.batchSize);
      await this.#transport.send(batch, this.#cursor);
      this.#cursor = { sequence, offset: offset + batch.length };
      this.#unsaved++;
    }
    this.#stream.freshMessages[this.#channel].delete(sequence);
    this.#cursor = { sequence: sequence + 1, offset: 0 };
    this.#unsaved++;
    return true;
  }

  async #save(): Promise<void> {
    if (this.#unsaved === 0) return;
    await advanceCursor(this.#stream, this.#channel, this.#cursor);
    this.#unsaved = 0;
  }
}
