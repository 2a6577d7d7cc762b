import { getAll, inParallel, queryAll } from './bulk.ts';
import { chunkKey, readBlob, sequencePrefix, shardCount, shardKey, writeBlob } from './chunks.ts';
import { type Entry, packEntry, type StoredEntry } from './entry.ts';
import { ConflictError, formatVersion, GapError, numberOf, textOf } from './format.ts';
import { Head } from './head.ts';
import { type Channel, channels, type HeadCondition, type HeadItem } from './head-item.ts';
import type { Item, Key, Ports } from './ports.ts';

/** What reading one more entry costs beyond its bytes. */
export const entryOverheadWeight = 1024;
/** Entries are read ahead in memory, and one can hold megabytes. */
const weightPerRead = 16_000_000;
const outboxesKept = 8;

/** What a commit sets on the head and requires of it, beyond the stream's own attributes. */
export interface CommitOptions {
  readonly set?: HeadItem;
  readonly when?: readonly HeadCondition[];
}

/** An append-only log of entries whose head is moved by conditional writes. */
export class Stream {
  readonly ports: Ports;
  readonly name: string;
  readonly chunkBytes: number;
  /** By sequence, the unsent messages of the last entries appended through this object, which spare the sender a read. */
  readonly freshMessages: Readonly<Record<Channel, Map<number, readonly string[]>>> = {
    replies: new Map(),
    events: new Map(),
    letters: new Map(),
  };

  constructor(ports: Ports, name: string, chunkBytes: number) {
    this.ports = ports;
    this.name = name;
    this.chunkBytes = chunkBytes;
  }

  get headKey(): Key {
    return { pk: this.name, sk: 'head' };
  }

  async readHead(): Promise<Head> {
    const [item] = await getAll(this.ports, [this.headKey]);
    return new Head(item);
  }

  /** Undefined if a condition failed, which it can do against the SDK's own first attempt. */
  async updateHead(set: HeadItem, when: readonly HeadCondition[]): Promise<Head | undefined> {
    const notNewer = { name: 'format', below: formatVersion + 1 };
    const item = await this.ports.table.update(this.headKey, { ...set, format: formatVersion }, [...when, notNewer]);
    return item && new Head(item);
  }

  /** Commits the entry after `head`. If this throws, the entry may or may not be in the stream. */
  async append(head: Head, entry: Entry, commitOptions: CommitOptions = {}): Promise<Head> {
    const sequence = head.sequence + 1;
    const writeId = this.ports.newId();
    const writtenAt = this.ports.clock.now();
    const packed = packEntry(entry);
    const name = { stream: this.name, kind: 'entry', sequence, id: writeId } as const;
    const attributes = { previous: head.writeId, writtenAt };
    await writeBlob(this.ports, name, packed, { chunkBytes: this.chunkBytes, attributes });

    const set = {
      ...commitOptions.set,
      sequence,
      writeId,
      writtenAt,
      weight: head.weight + packed.length + entryOverheadWeight,
    };
    for (const channel of channels) if (entry.outbox[channel].length > 0) Object.assign(set, head.owing(channel));
    const unmoved = { name: 'writeId', equals: head.writeId } as const;
    let failure: unknown;
    const updated = await this.updateHead(set, [unmoved, ...(commitOptions.when ?? [])]).catch((error: unknown) => {
      failure = error;
    });
    const moved = updated ?? (await this.readHead());
    if (moved.writeId !== writeId) {
      throw failure ?? new ConflictError(`another writer moved ${this.name} on from entry ${head.sequence}`);
    }

    for (const channel of channels) {
      this.freshMessages[channel].set(sequence, entry.outbox[channel]).delete(sequence - outboxesKept);
    }
    return moved;
  }

  /** Up to `countMax` committed entries from `first` on; at least one if `head` reaches that far. */
  async read(head: Head, first: number, countMax: number): Promise<StoredEntry[]> {
    const last = Math.min(head.sequence, first + Math.min(countMax, Math.ceil(weightPerRead / head.entryWeight)) - 1);
    if (last < first) return [];
    // Writers that lost a race leave chunks too. Whoever wrote at the next sequence, won or lost, names the winner.
    const chunks = await this.#queryChunks(first, Math.min(head.sequence, last + 1));
    const winners = new Map([[head.sequence, head.writeId]]);
    for (const chunk of chunks.values()) {
      const previous = textOf(chunk, 'previous');
      if (previous !== undefined) winners.set(Number(chunk.sk.split('/')[1]) - 1, previous);
    }

    const sequences = Array.from({ length: last - first + 1 }, (_, n) => first + n);
    return inParallel(sequences, async (sequence) => {
      const name = { stream: this.name, kind: 'entry', sequence, id: winners.get(sequence) ?? '' } as const;
      const start = chunks.get(chunkKey(name, 0).sk);
      if (!start) throw new GapError(`entry ${sequence} of ${this.name} is missing`);
      const size = { chunks: numberOf(start, 'chunks') ?? 0, checksum: numberOf(start, 'checksum') ?? 0 };
      return {
        sequence,
        writeId: name.id,
        previous: textOf(start, 'previous'),
        writtenAt: numberOf(start, 'writtenAt') ?? 0,
        packed: await readBlob(this.ports, name, size, chunks),
      };
    });
  }

  async #queryChunks(first: number, last: number): Promise<Map<string, Item>> {
    const range = { from: sequencePrefix('entry', first), to: sequencePrefix('entry', last + 1) };
    const shards = Array.from({ length: Math.min(shardCount, last - first + 1) }, (_, n) => first + n);
    const found = await inParallel(shards, (shard) =>
      queryAll(this.ports, { pk: shardKey(this.name, shard), ...range }),
    );
    return new Map(found.flat().map((item) => [item.sk, item]));
  }
}
