import { randomBytes } from 'node:crypto';
import { contend, type Item, type Key, numberOf, pack, type Table, unpackWithFormat } from './table.ts';

interface Owed<Effect> {
  readonly version: number;
  readonly effect: Effect;
}

export interface Stored<Doc, Effect> {
  readonly key: Key;
  readonly doc: Doc;
  /** Tells this document from an earlier one under the same key. */
  readonly life: string;
  readonly version: number;
  readonly owed: readonly Owed<Effect>[];
  /** As read, with any attributes that are kept beside the document. */
  readonly item: Item;
}

/** Must be harmless to repeat. `stamp` is the same on every repeat, and differs between effects. */
export type Perform<Doc, Effect> = (doc: Doc, effect: Effect, stamp: string) => Promise<void>;

/** How documents are stored, where that is not just as they are. */
interface Codec<Doc, Effect> {
  encode(doc: Doc): unknown;
  decode(stored: never, format: number): Doc;
  decodeEffect(stored: never, format: number): Effect;
}

const asTheyAre = {
  encode: <Doc>(doc: Doc) => doc,
  decode: (doc: never) => doc,
  decodeEffect: (effect: never) => effect,
};

/**
 * Documents that change by compare-and-swap. A change is stored together with what it obliges us to do, and whoever
 * next touches the document does whatever is still owed, in order. So a crash at any point only delays an effect.
 */
export class Documents<Doc, Effect> {
  readonly #table: Table;
  readonly #perform: Perform<Doc, Effect>;
  readonly #codec: Codec<Doc, Effect>;
  readonly #performing = new Map<string, Promise<void>>();

  constructor(table: Table, perform: Perform<Doc, Effect>, codec: Codec<Doc, Effect> = asTheyAre) {
    this.#codec = codec;
    this.#table = table;
    this.#perform = perform;
  }

  async read(key: Key): Promise<Stored<Doc, Effect> | undefined> {
    const item = await this.fetch(key);
    return item && this.decode(item);
  }

  decode(item: Item): Stored<Doc, Effect> {
    const { format, value } = unpackWithFormat<{ doc: never; owed: Owed<never>[] }>(item.body);
    const owed = value.owed.filter(({ version }) => version > numberOf(item.done));
    return {
      key: { pk: item.pk, sk: item.sk },
      doc: this.#codec.decode(value.doc, format),
      life: String(item.life),
      version: numberOf(item.version),
      owed: owed.map(({ version, effect }) => ({ version, effect: this.#codec.decodeEffect(effect, format) })),
      item,
    };
  }

  /** False if there is a document already. */
  async create(key: Key, doc: Doc, effect: Effect): Promise<boolean> {
    const life = randomBytes(8).toString('hex');
    const owed = [{ version: 1, effect }];
    const isOwnFirstWrite = [
      { name: 'life', equals: life },
      { name: 'version', equals: 1 },
    ];
    const body = pack({ doc: this.#codec.encode(doc), owed });
    const created = await this.#table.update(key, { body, life, version: 1, done: 0 }, [
      { anyOf: [[{ name: 'life', equals: undefined }], isOwnFirstWrite] },
    ]);
    if (created) await this.#settle({ key, doc, life, version: 1, owed, item: { ...key } });
    return created;
  }

  /**
   * `edit` changes the document in place and returns any effect. It may run again on a document that already holds its
   * change, since a write can succeed and yet report failure, so it must be idempotent. The first try uses
   * `known`, if given, in place of a read.
   */
  async change(
    key: Key,
    edit: (doc: Doc) => Effect | undefined,
    known?: Stored<Doc, Effect>,
  ): Promise<Stored<Doc, Effect> | undefined> {
    const unused = known ? [known] : [];
    const { stored } = await contend<{ stored?: Stored<Doc, Effect> }>(key.pk, async () => {
      const old = unused.pop() ?? (await this.read(key));
      if (!old) return {};
      const before = JSON.stringify(this.#codec.encode(old.doc));
      const effect = edit(old.doc);
      const doc = this.#codec.encode(old.doc);
      if (effect === undefined && JSON.stringify(doc) === before) return { stored: old };
      const version = old.version + 1;
      const owed = effect === undefined ? old.owed : [...old.owed, { version, effect }];
      return (await this.replace(old.item, pack({ doc, owed }))) ? { stored: { ...old, version, owed } } : undefined;
    });
    if (stored) await this.#settle(stored);
    return stored;
  }

  async #settle({ key, doc, life, version, owed }: Stored<Doc, Effect>): Promise<void> {
    if (owed.length === 0) return;
    for (const each of owed) await this.#performOnce(doc, each.effect, `${life}:${each.version}`);
    await this.markDone(key, life, version);
  }

  /** Without `life`, whichever document has the key. */
  delete({ key, life }: { key: Key; life?: string }): Promise<boolean> {
    return this.#table.delete(key, life === undefined ? [] : [{ name: 'life', equals: life }]);
  }

  protected fetch(key: Key): Promise<Item | undefined> {
    return this.#table.get(key);
  }

  /** False unless the item is still at the version of `old`. */
  protected replace({ pk, sk, life, version }: Item, body: Uint8Array): Promise<boolean> {
    return this.#table.update({ pk, sk }, { body, version: numberOf(version) + 1 }, [
      { name: 'life', equals: String(life) },
      { name: 'version', equals: numberOf(version) },
    ]);
  }

  protected async markDone(key: Key, life: string, version: number): Promise<void> {
    await this.#table.update(key, { done: version }, [
      { name: 'life', equals: life },
      { name: 'done', below: version },
    ]);
  }

  /** Callers in one process share the work. */
  #performOnce(doc: Doc, effect: Effect, stamp: string): Promise<void> {
    const performing =
      this.#performing.get(stamp) ?? this.#perform(doc, effect, stamp).finally(() => this.#performing.delete(stamp));
    this.#performing.set(stamp, performing);
    return performing;
  }
}
