import { Level } from 'level';
import { type Compactable, reclaimDisk } from '../disk-reclaimer.ts';

const format = '1';
/** A message is read about once, so LevelDB's default of 8 MB would hold nothing of use. */
const cacheBytes = 1_000_000;

export class StoreLockedError extends Error {
  override readonly name = 'StoreLockedError';
}

export class StoreFormatError extends Error {
  override readonly name = 'StoreFormatError';
}

/**
 * The queues' files. Writes reach the disk in the order made, and those made in one turn of the event loop do so
 * together or not at all. While open it holds a kernel lock, which goes when the process does, however it ends.
 */
export class Store {
  readonly #level: Level;
  readonly #stopReclaiming: () => Promise<void>;
  /** The last write to each key. Undefined deletes it. */
  #waiting = new Map<string, string | undefined>();
  #written: Promise<void> = Promise.resolve();

  private constructor(level: Level) {
    this.#level = level;
    this.#stopReclaiming = reclaimDisk(level as Level & Compactable);
  }

  static async open(directory: string): Promise<Store> {
    const level = new Level(directory, { cacheSize: cacheBytes });
    try {
      await level.open();
    } catch (error) {
      const { cause } = error as { cause?: { code?: string } };
      throw cause?.code === 'LEVEL_LOCKED' ? new StoreLockedError(`${directory} is locked`) : (cause ?? error);
    }
    const found: string | undefined = await level.get('format');
    if (found === undefined) await level.put('format', format);
    else if (found !== format) {
      await level.close();
      throw new StoreFormatError(`${directory} has format ${found}, and this version reads format ${format}`);
    }
    return new Store(level);
  }

  put(key: string, value: string): void {
    this.#write(key, value);
  }

  delete(key: string): void {
    this.#write(key, undefined);
  }

  /** Resolves once everything written so far would survive the process. After a failed write it always rejects. */
  durable(): Promise<void> {
    return this.#written;
  }

  async read(keys: string[]): Promise<(string | undefined)[]> {
    await this.#written;
    // A trip through Node's thread pool takes far longer than these reads do.
    return keys.map((key) => this.#level.getSync(key));
  }

  /** The JSON values whose keys start with `prefix`, in key order. */
  async list<Value>(prefix: string): Promise<Value[]> {
    const values = await this.#level.values({ gte: prefix, lt: `${prefix}\uffff` }).all();
    return values.map((value) => JSON.parse(value));
  }

  async close(): Promise<void> {
    await this.#stopReclaiming();
    await this.#written.finally(() => this.#level.close());
  }

  #flush(): Promise<void> {
    const batch = this.#level.batch();
    for (const [key, value] of this.#waiting) {
      if (value === undefined) batch.del(key);
      else batch.put(key, value);
    }
    this.#waiting = new Map();
    return batch.write();
  }

  #write(key: string, value: string | undefined): void {
    const isFirst = this.#waiting.size === 0;
    this.#waiting.set(key, value);
    if (!isFirst) return;
    this.#written = this.#written.then(() => this.#flush());
    // A timer's write has nobody waiting for it; the next caller of durable() hears of the failure.
    this.#written.catch(() => {});
  }
}
