import { readBlob, writeBlob } from './chunks.ts';
import { type Entry, recordsOf } from './entry.ts';
import { GapError } from './format.ts';
import type { Head, SnapshotPointer } from './head.ts';
import { Packer, unpack } from './packing.ts';
import type { CommitOptions, Stream } from './stream.ts';

const entriesPerRead = 1024;
const reloadsMax = 3;
const nearEntries = 32;

/** What a stream's entries add up to. */
export interface Model {
  /** Takes in an entry that another replica wrote. */
  absorb(records: readonly string[]): void;
  save(): Iterable<string>;
  /** Takes in the lines of `save`, in order. */
  load(line: string, index: number): void;
}

/** Called between the steps of long work, for the sake of a lease. */
export type KeepAlive = () => Promise<void>;

/** A model in memory that follows a stream. There is no rollback: one that may differ from the stream is rebuilt. */
export class Replica<M extends Model> {
  readonly #create: () => M;
  #model: M;
  #sequence = 0;
  #writeId: string | undefined;
  #trusted = true;

  constructor(create: () => M) {
    this.#create = create;
    this.#model = create();
  }

  get model(): M {
    return this.#model;
  }

  /** Whether catching up with `head` is a matter of a few entries. */
  isNear(head: Head): boolean {
    return this.#trusted && this.#sequence > 0 && head.sequence - this.#sequence <= nearEntries;
  }

  /** Gives the model for changing. Unless `commit` or `keep` follows, the next `catchUp` rebuilds it. */
  change(): M {
    this.#trusted = false;
    return this.#model;
  }

  /** Says that the model turned out not to have changed. */
  keep(): void {
    this.#trusted = true;
  }

  async commit(stream: Stream, head: Head, entry: Entry, commitOptions?: CommitOptions): Promise<Head> {
    const moved = await stream.append(head, entry, commitOptions);
    this.#reach(moved.sequence, moved.writeId);
    return moved;
  }

  /** Gives the head that the model now stands at, which is later than `known` if clean-up got in the way. */
  async catchUp(stream: Stream, known: Head, keepAlive?: KeepAlive): Promise<Head> {
    for (let head = known, reloads = 0; ; reloads++) {
      try {
        await this.#follow(stream, head, keepAlive);
        return head;
      } catch (error) {
        if (!(error instanceof GapError) || reloads === reloadsMax) throw error;
        this.#trusted = false;
        head = await stream.readHead();
      }
    }
  }

  /** Gives the new head, or undefined if another snapshot came first. The model must stand at `head`. */
  async saveSnapshot(stream: Stream, head: Head, keepAlive?: KeepAlive): Promise<Head | undefined> {
    const { sequence, writeId, weight } = head;
    if (!this.#trusted || writeId === undefined || writeId !== this.#writeId) return undefined;
    const packer = new Packer();
    for (const line of this.#model.save()) {
      packer.add(line);
      await keepAlive?.();
    }
    const packed = packer.finish();
    const id = stream.ports.newId();
    const name = { stream: stream.name, kind: 'snapshot', sequence, id } as const;
    const size = await writeBlob(stream.ports, name, packed, { chunkBytes: stream.chunkBytes, beforeChunk: keepAlive });
    const previousSequence = head.snapshot?.sequence ?? 0;
    const pointer: SnapshotPointer = { id, sequence, writeId, weight, bytes: packed.length, ...size, previousSequence };
    return stream.updateHead({ snapshot: JSON.stringify(pointer) }, [{ name: 'snapshot', equals: head.item.snapshot }]);
  }

  async #follow(stream: Stream, head: Head, keepAlive?: KeepAlive): Promise<void> {
    if (this.#trusted && this.#writeId === head.writeId) return;
    const { snapshot } = head;
    const tooFarBehind = snapshot && (this.#sequence === 0 || this.#sequence < snapshot.previousSequence);
    if (!this.#trusted || tooFarBehind || this.#sequence >= head.sequence) {
      await this.#rebuild(stream, snapshot, keepAlive);
    }
    while (this.#sequence < head.sequence) {
      for (const entry of await stream.read(head, this.#sequence + 1, entriesPerRead)) {
        if (entry.previous !== this.#writeId) {
          throw new GapError(`entry ${entry.sequence} of ${stream.name} does not follow the one before`);
        }
        this.change().absorb(recordsOf(entry));
        this.#reach(entry.sequence, entry.writeId);
        await keepAlive?.();
      }
    }
  }

  async #rebuild(stream: Stream, snapshot: SnapshotPointer | undefined, keepAlive?: KeepAlive): Promise<void> {
    this.#trusted = false;
    this.#model = this.#create();
    if (snapshot) {
      const name = { stream: stream.name, kind: 'snapshot', sequence: snapshot.sequence, id: snapshot.id } as const;
      let index = 0;
      for (const line of unpack(await readBlob(stream.ports, name, snapshot))) {
        this.#model.load(line, index++);
        await keepAlive?.();
      }
    }
    this.#reach(snapshot?.sequence ?? 0, snapshot?.writeId);
  }

  #reach(sequence: number, writeId: string | undefined): void {
    this.#sequence = sequence;
    this.#writeId = writeId;
    this.#trusted = true;
  }
}
