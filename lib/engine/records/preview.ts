import type { Cluster } from '../cluster.ts';
import { absorb } from './absorb.ts';
import type { Entity } from './entity.ts';
import type { Witness } from './journal.ts';
import { RecordWriter } from './write.ts';

/** The records as they were before a preview changed them. */
class Undo implements Witness {
  readonly #cluster: Cluster;
  readonly #earlier: RecordWriter[] = [];
  #writer: RecordWriter;

  constructor(cluster: Cluster) {
    this.#cluster = cluster;
    this.#writer = new RecordWriter(cluster);
  }

  entity(entity: Entity, isNew: boolean): void {
    if (isNew) this.#writer.writeDeletion(entity);
    else this.#writer.write(entity);
  }

  setup(): void {
    this.#writer.writeSetup();
  }

  /** An inner preview clears the journal, which will then show the same entities again, as they are by now. */
  startAnew(): void {
    this.#earlier.unshift(this.#writer);
    this.#writer = new RecordWriter(this.#cluster);
  }

  rollBack(): void {
    for (const writer of [this.#writer, ...this.#earlier]) absorb(this.#cluster, writer.finish());
  }
}

/** Runs `act`, then puts back the records that it changed, at a cost that follows the change and not the state. */
export function preview<T>(cluster: Cluster, act: () => T): T {
  const { journal, reporter, now } = cluster;
  const outer = journal.witness;
  if (outer instanceof Undo) outer.startAnew();
  else if (!journal.isEmpty) throw new Error('a preview needs the changes before it to have been taken');
  const undo = new Undo(cluster);
  journal.clear();
  journal.witness = undo;
  try {
    return act();
  } finally {
    journal.witness = outer;
    journal.clear();
    reporter.take();
    undo.rollBack();
    cluster.now = now;
  }
}
