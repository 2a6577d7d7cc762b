import type { Cluster } from '../cluster.ts';
import { absorb } from './absorb.ts';
import { RecordWriter } from './write.ts';

/** Runs `act`, then puts back the records that it changed, at a cost that follows the change and not the state. */
export function preview<T>(cluster: Cluster, act: () => T): T {
  const { journal, reporter, now } = cluster;
  if (journal.witness) throw new Error('a preview cannot run inside another');
  if (!journal.isEmpty) throw new Error('a preview needs the changes before it to have been taken');
  const before = new RecordWriter(cluster);
  journal.witness = {
    entity: (entity, isNew) => (isNew ? before.writeDeletion(entity) : before.write(entity)),
    setup: () => before.writeSetup(),
  };
  try {
    return act();
  } finally {
    journal.witness = undefined;
    journal.clear();
    reporter.take();
    cluster.now = now;
    absorb(cluster, before.finish());
  }
}
