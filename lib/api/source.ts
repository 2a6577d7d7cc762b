import type { Engine } from '../engine/engine.ts';
import type { EventRecord } from '../protocol/events.ts';
import type { Reply } from '../protocol/replies.ts';

/** A bounded window of the latest event records, whose ids count up by one. */
export interface RecentEvents {
  readonly firstId: number;
  readonly records: readonly EventRecord[];
}

/** Running counts at one moment. A point is kept only for a minute in which something changed. */
export interface HistoryPoint {
  readonly timeMs: number;
  readonly applications: number;
  readonly containers: number;
}

export interface ClusterView {
  readonly engine: Engine;
  readonly nowMs: number;
  readonly epoch: number;
  readonly incarnation: string;
  readonly events: RecentEvents;
  readonly history: readonly HistoryPoint[];
  /** What keeps the cycle from working, if anything does. */
  readonly cycleProblem?: string;
}

/** Where the REST routes get their facts: the stored state, or a simulation. */
export interface ApiSource {
  clusterIds(): Promise<readonly string[]>;
  /** Undefined for an unknown cluster. `look` must be synchronous and keep nothing of the view. */
  read<T>(rmID: string, look: (view: ClusterView) => T): Promise<T | undefined>;
  /** The replies to a recent request (none, if it has none), or undefined until it has been applied. */
  repliesTo(rmID: string, requestId: string): Promise<readonly Reply[] | undefined>;
}
