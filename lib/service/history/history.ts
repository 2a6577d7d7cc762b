import type { ClusterHistory, QueueHistory } from '../../api/source.ts';
import { inGroupsOf } from '../../collections.ts';
import type { LoggedEvent, LoggedPreemption, WaitSummary } from '../../protocol/history.ts';
import { limits } from '../../protocol/limits.ts';
import type { Model } from '../../store/replica.ts';
import { ItemLog, type Logged } from './item-log.ts';
import type { Commit } from './note.ts';
import { periodStart } from './resolution.ts';
import { type SavedUsage, UsageLog } from './usage-log.ts';
import { type SavedWaits, WaitLog } from './wait-log.ts';

const compactionIntervalMs = 3_600_000;
const smallSize = 2000;
/** A whole log on one line of a snapshot would be in memory several times over. */
const itemsPerLine = 1000;
/** Root's max follows the nodes, so a fleet that scales would push all other events out. One is kept in each period. */
const capacityPeriodMs = 15 * 60_000;

interface Position {
  sequence: number;
  /** Of the first commit that recorded usage. Those of earlier releases did not. */
  startedAt?: number;
  compactedAt: number;
  rowsSinceCompaction?: number;
  /** Waits before this were dropped to keep within their bound. */
  waitsKeptSince?: number;
  lastId: number;
  /** By partition, the latest event about root's max. */
  capacityEvents: readonly (readonly [partition: string | null, id: number, time: number])[];
}

/** One line of a snapshot. */
interface Saved {
  readonly position?: Position;
  readonly usage?: SavedUsage;
  readonly waits?: readonly SavedWaits[];
  readonly preemptions?: readonly Logged<LoggedPreemption>[];
  readonly events?: readonly Logged<LoggedEvent>[];
}

/** A cluster's past: what the commits of its state add up to. */
export class History implements Model, ClusterHistory {
  readonly #usage = new UsageLog();
  readonly #waits = new WaitLog();
  readonly #preemptions = new ItemLog<LoggedPreemption>(limits.historyPreemptions);
  readonly #events = new ItemLog<LoggedEvent>(limits.historyEvents);
  #position: Position = { sequence: 0, compactedAt: 0, lastId: 0, capacityEvents: [] };

  /** The last entry of the state stream that has been added. */
  get sequence(): number {
    return this.#position.sequence;
  }

  get startedAt(): number | undefined {
    return this.#position.startedAt;
  }

  get waitsKeptSince(): number | undefined {
    return this.#position.waitsKeptSince;
  }

  /** A commit that has been added before is ignored. */
  add(commit: Commit): void {
    const { sequence, time, usage, waits = [], preemptions = [], partitions } = commit;
    const position = this.#position;
    if (sequence <= position.sequence) return;
    position.sequence = sequence;
    if (usage || partitions) position.startedAt ??= time;
    for (const row of usage ?? []) this.#usage.add(time, row);
    for (const row of waits) this.#waits.add(time, row);
    for (const [partition, preemption] of preemptions) {
      this.#preemptions.add(time, { id: ++position.lastId, partition, ...preemption });
    }
    this.#addEvents(commit);
    position.rowsSinceCompaction = (position.rowsSinceCompaction ?? 0) + (usage?.length ?? 0) + waits.length;
    this.#compact(time);
  }

  usage(partition: string): ReadonlyMap<string, QueueHistory> {
    return this.#usage.of(partition);
  }

  waits(partition: string, since: number): Map<string, WaitSummary> {
    return this.#waits.summaries(partition, since);
  }

  preemptions(since: number): LoggedPreemption[] {
    return this.#preemptions.since(since);
  }

  events(since: number): LoggedEvent[] {
    return this.#events.since(since);
  }

  absorb(records: readonly string[]): void {
    for (const line of records) this.add(JSON.parse(line));
  }

  *save(): Generator<string> {
    const lineOf = (part: Saved): string => JSON.stringify(part);
    yield lineOf({ position: this.#position });
    for (const waits of this.#waits.save(itemsPerLine)) yield lineOf({ waits });
    for (const preemptions of inGroupsOf(itemsPerLine, this.#preemptions.save())) yield lineOf({ preemptions });
    for (const events of inGroupsOf(itemsPerLine, this.#events.save())) yield lineOf({ events });
    for (const usage of this.#usage.save()) yield lineOf({ usage });
  }

  load(line: string): void {
    const { position, usage, waits = [], preemptions = [], events = [] }: Saved = JSON.parse(line);
    if (position) this.#position = position;
    if (usage) this.#usage.load(usage);
    for (const cell of waits) this.#waits.load(cell);
    for (const entry of preemptions) this.#preemptions.load(entry);
    for (const entry of events) this.#events.load(entry);
  }

  #addEvents({ time, records, partitions = [], pods }: Commit): void {
    const podAt = new Map(pods);
    const position = this.#position;
    const names = partitions.flatMap(([name, count]) => new Array<string>(count).fill(name));
    for (const [index, record] of records.entries()) {
      const [id, partition] = [++position.lastId, names[index]];
      this.#events.add(Math.round(Number(record.timestampNano) / 1e6), {
        id,
        partition,
        pod: podAt.get(index),
        ...record,
      });
      if (record.objectID !== 'root' || record.eventChangeDetail !== 'QUEUE_MAX') continue;
      const previous = position.capacityEvents.find(([name]) => name === (partition ?? null));
      if (previous && previous[2] >= periodStart(time, capacityPeriodMs)) this.#events.remove(previous[1]);
      const others = position.capacityEvents.filter((each) => each !== previous && time - each[2] < capacityPeriodMs);
      position.capacityEvents = [...others, [partition ?? null, id, time]];
    }
  }

  /** Ageing goes through everything, so a large history waits until enough has been added to pay for it. */
  #isAgeingDue(now: number): boolean {
    const { compactedAt, rowsSinceCompaction = 0 } = this.#position;
    const size = this.#usage.size + this.#waits.size;
    return now - compactedAt >= compactionIntervalMs && size <= smallSize + 8 * rowsSinceCompaction;
  }

  /** Every log when it is time, and otherwise those that are well over their bounds. */
  #compact(now: number): void {
    const position = this.#position;
    const oldest = now - limits.historyMs;
    const isDue = this.#isAgeingDue(now);
    if (isDue || this.#usage.isOverfull) this.#usage.compact(now, oldest);
    if (isDue || this.#waits.isOverfull) {
      position.waitsKeptSince = this.#waits.compact(now, oldest) ?? position.waitsKeptSince;
    }
    for (const log of [this.#preemptions, this.#events]) if (isDue || log.isOverfull) log.compact(oldest);
    if (isDue) [position.compactedAt, position.rowsSinceCompaction] = [now, 0];
  }
}
