import { cleanUp, snapshotIsDue } from '../store/clean-up.ts';
import type { Head } from '../store/head.ts';
import type { KeepAlive, Model, Replica } from '../store/replica.ts';
import type { ClusterLink, StreamName } from './cluster-link.ts';
import { ingestedFrom } from './standing.ts';

export interface UpkeepOptions {
  /** Above one, the snapshot is put off until it is that many times overdue. */
  readonly slack?: number;
  readonly keepAlive?: KeepAlive;
}

/** Takes a snapshot if one is due, and then deletes what is no longer needed. The replica must stand at `head`. */
export async function upkeep(
  link: ClusterLink,
  name: StreamName,
  replica: Replica<Model>,
  head: Head,
  { slack, keepAlive }: UpkeepOptions = {},
): Promise<void> {
  if (!snapshotIsDue(head, link.runtime.tuning.snapshotWeightMin, slack)) return;
  const stream = link.streams[name];
  const saved = await replica.saveSnapshot(stream, head, keepAlive);
  if (!saved) return;
  await cleanUp(stream, saved, name === 'state' ? Infinity : ingestedFrom(name, await link.streams.state.readHead()));
}
