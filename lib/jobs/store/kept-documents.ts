import { Documents } from './documents.ts';
import { type Item, type Key, numberOf } from './table.ts';

/** Longer than the time between two changes to a busy document. */
export const keptMs = 250;

interface Kept {
  item: Item;
  isMarkOwed: boolean;
  readonly expiry: NodeJS.Timeout;
}

const idOf = ({ pk, sk }: Key): string => `${pk} ${sk}`;

/**
 * For a process that is the only writer and is never frozen, as under `fairlead dev`. It keeps what it has just written, so
 * a busy document is not read, and its effects are marked as done only once it has come to rest. Writes are still
 * conditional, and a crash can only repeat effects.
 */
export class KeptDocuments<Doc, Effect> extends Documents<Doc, Effect> {
  readonly #kept = new Map<string, Kept>();

  override delete(document: { key: Key; life?: string }): Promise<boolean> {
    return super.delete(document).finally(() => this.#keep(idOf(document.key), undefined));
  }

  protected override async fetch(key: Key): Promise<Item | undefined> {
    return this.#kept.get(idOf(key))?.item ?? super.fetch(key);
  }

  protected override async replace(old: Item, body: Uint8Array): Promise<boolean> {
    const id = idOf(old);
    const version = numberOf(old.version) + 1;
    let isWritten = false;
    try {
      isWritten = await super.replace(old, body);
      return isWritten;
    } finally {
      const kept = this.#kept.get(id);
      const isSameLife = kept?.item.life === old.life;
      const isOvertaken = isSameLife && numberOf(kept?.item.version) >= version;
      const done = Math.max(numberOf(old.done), isSameLife ? numberOf(kept?.item.done) : 0);
      // A write that reports failure may have succeeded, so only the table knows what it holds then.
      if (!isOvertaken) this.#keep(id, isWritten ? { ...old, body, version, done } : undefined);
    }
  }

  protected override async markDone(key: Key, life: string, version: number): Promise<void> {
    const kept = this.#kept.get(idOf(key));
    if (kept?.item.life !== life) return super.markDone(key, life, version);
    kept.item = { ...kept.item, done: Math.max(numberOf(kept.item.done), version) };
    kept.isMarkOwed = true;
  }

  #keep(id: string, item: Item | undefined): void {
    const before = this.#kept.get(id);
    clearTimeout(before?.expiry);
    this.#kept.delete(id);
    if (!item) return;
    const expiry = setTimeout(() => this.#expire(kept), keptMs).unref();
    const kept = { item, isMarkOwed: before?.isMarkOwed ?? false, expiry };
    this.#kept.set(id, kept);
  }

  async #expire(kept: Kept): Promise<void> {
    while (kept.isMarkOwed) {
      kept.isMarkOwed = false;
      const { pk, sk, life, done } = kept.item;
      // Without the mark, whoever next touches the document repeats the effects.
      await super.markDone({ pk, sk }, String(life), numberOf(done)).catch(() => {});
    }
    if (this.#kept.get(idOf(kept.item)) === kept) this.#kept.delete(idOf(kept.item));
  }
}
