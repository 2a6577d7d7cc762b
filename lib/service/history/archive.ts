// The history stream takes in the state's entries before clean-up deletes them, as the state takes in the lanes'.
import { shardCount } from '../../store/chunks.ts';
import { cleanUp, snapshotIsDue } from '../../store/clean-up.ts';
import { firstRecordOf, type StoredEntry } from '../../store/entry.ts';
import { GapError } from '../../store/format.ts';
import type { Head } from '../../store/head.ts';
import { type KeepAlive, Replica } from '../../store/replica.ts';
import { Stream } from '../../store/stream.ts';
import type { ClusterLink } from '../cluster-link.ts';
import { overviewIn } from '../cluster-status.ts';
import type { StateNote } from '../state/state-model.ts';
import { History } from './history.ts';
import type { Commit } from './note.ts';

const entriesPerRead = 512;
/** An entry of the history is whole in memory, for its writer and for every reader. */
const entryLength = 1_000_000;

function historyStream({ runtime, rmID }: ClusterLink): Stream {
  return new Stream(runtime.ports, `${rmID}/history`, runtime.tuning.chunkBytes);
}

function commitOf(entry: StoredEntry): Commit {
  const { progress, records, happened }: StateNote = JSON.parse(firstRecordOf(entry));
  return { sequence: entry.sequence, time: progress.clockMs, records, ...happened };
}

function isEmpty({ sequence: _sequence, time: _time, records, ...note }: Commit): boolean {
  return records.length + Object.keys(note).length === 0;
}

/** The last entry that clean-up has deleted, given that it deleted `gone` and none after `cleanedUp`. */
async function lastDeleted(link: ClusterLink, state: Head, gone: number, cleanedUp: number): Promise<number> {
  let [low, high] = [gone, cleanedUp];
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    try {
      // A clean-up that was cut short leaves whole shards, so one entry proves nothing.
      await link.streams.state.read(state, middle, shardCount);
      high = middle - 1;
    } catch (error) {
      if (!(error instanceof GapError)) throw error;
      low = middle;
    }
  }
  return low;
}

/** Entries that a release without a history has cleaned up are passed over. Those after the older snapshot never are. */
async function readKeptEntries(link: ClusterLink, state: Head, after: number): Promise<StoredEntry[]> {
  const cleanedUp = state.snapshot?.previousSequence ?? 0;
  return link.streams.state.read(state, after + 1, entriesPerRead).catch(async (error: unknown) => {
    if (!(error instanceof GapError) || after >= cleanedUp) throw error;
    // Snapshots may have been taken since, with no clean-up, so the head does not say where the kept entries begin.
    return readKeptEntries(link, state, await lastDeleted(link, state, after + 1, cleanedUp));
  });
}

/** Takes from the front of `entries` what makes one entry of the history, and tells how far that goes. */
function takeCommits(entries: StoredEntry[]): { records: string[]; last?: number } {
  const records: string[] = [];
  let length = 0;
  for (let entry = entries.shift(); entry; entry = entries.shift()) {
    const commit = commitOf(entry);
    // The last one goes in even if it is empty, to tell readers where in the state to read on.
    if (isEmpty(commit) && entries.length > 0) continue;
    const line = JSON.stringify(commit);
    records.push(line);
    length += line.length;
    if (length >= entryLength || entries.length === 0) return { records, last: entry.sequence };
  }
  return { records };
}

/** Copies into the history stream what it needs of the state's entries up to `state`. */
export async function archiveHistory(link: ClusterLink, state: Head, keepAlive?: KeepAlive): Promise<void> {
  const stream = historyStream(link);
  let head = await stream.readHead();
  let entries: StoredEntry[] = [];
  for (let ingested = head.item.stateIngested ?? 0; ingested < state.sequence; ) {
    if (entries.length === 0) entries = await readKeptEntries(link, state, ingested);
    const { records, last = state.sequence } = takeCommits(entries);
    ingested = last;
    const entry = { records, outbox: { replies: [], events: [], letters: [] } };
    head = await stream.append(head, entry, { set: { stateIngested: ingested } });
    await keepAlive?.();
  }
  if (!snapshotIsDue(head, link.runtime.tuning.snapshotWeightMin)) return;
  const replica = new Replica(() => new History());
  const saved = await replica.saveSnapshot(stream, await replica.catchUp(stream, head, keepAlive), keepAlive);
  if (saved) await cleanUp(stream, saved, Infinity);
}

/** Brings a reader's history up to `state`: the history stream, and then the state's entries that it lacks. */
export async function followHistory(link: ClusterLink, replica: Replica<History>, state: Head): Promise<History> {
  const stream = historyStream(link);
  const archived = Math.max(state.snapshot?.sequence ?? 0, overviewIn(state)?.sequence ?? 0);
  if (replica.model.sequence < archived) await replica.catchUp(stream, await stream.readHead());
  const history = replica.model;
  while (history.sequence < state.sequence) {
    for (const entry of await readKeptEntries(link, state, history.sequence)) history.add(commitOf(entry));
  }
  return history;
}
