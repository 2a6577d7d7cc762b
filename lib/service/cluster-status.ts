// What the heads alone say about a cluster, so that most questions need no replica.
import type { Counts } from '../engine/engine.ts';
import type { Lane } from '../protocol/values.ts';
import type { BlobSize } from '../store/chunks.ts';
import type { Head } from '../store/head.ts';
import { channels } from '../store/head-item.ts';
import { type Heads, lanes, streamNames } from './cluster-link.ts';
import type { LedgerState } from './infra-ledger.ts';
import type { Runtime } from './runtime.ts';

export interface Registration extends LedgerState {
  /** When the registration that wiped the cluster was sent. Zero in the first epoch, which nothing precedes. */
  readonly since: number;
}

export const noRegistration: Registration = { epoch: 0, generations: [], lastGeneration: 0, since: 0 };

export function registrationIn(infraHead: Head): Registration {
  const text = infraHead.item.registration;
  return text === undefined ? noRegistration : JSON.parse(text);
}

/** The last entry of the lane that is wholly in the state. */
export function ingestedFrom(lane: Lane, stateHead: Head): number {
  return stateHead.item[`${lane}Ingested`] ?? 0;
}

export function lanesBehind(heads: Heads): Lane[] {
  return lanes.filter((lane) => ingestedFrom(lane, heads.state) < heads[lane].sequence);
}

export function dueAt(heads: Heads): number {
  return heads.state.item.dueAt ?? Infinity;
}

export function countsIn(state: Head): Partial<Counts> {
  return JSON.parse(state.item.counts ?? '{}');
}

export function isLarge(state: Head, { tuning }: Runtime): boolean {
  return (state.item.memory ?? 0) > tuning.largeMemoryBytes;
}

export interface OverviewPointer extends BlobSize {
  readonly slot: number;
  /** The last entry of the state that it shows. */
  readonly sequence: number;
  /** No other is written before this. */
  readonly nextAt: number;
}

export function overviewIn(state: Head): OverviewPointer | undefined {
  const text = state.item.overview;
  return text === undefined ? undefined : JSON.parse(text);
}

/** Of the whole cluster or of its nodes, whichever is nearer to its limit. */
export function memoryShareOf({ state, node }: Heads, { settings: { memoryLimit } }: Runtime): number {
  return Math.max((state.item.memory ?? 0) / memoryLimit.bytes, (node.item.memory ?? 0) / memoryLimit.nodeBytes);
}

export function needsCycle(heads: Heads, now: number): boolean {
  return dueAt(heads) <= now || lanesBehind(heads).length > 0;
}

/** Whoever commits an entry sends its messages at once, and is given this long before another does so too. */
export const sendGraceMs = 1000;

const owesAny = (head: Head): boolean => channels.some((channel) => head.owes(channel));

export function owesMessages(heads: Heads): boolean {
  return streamNames.some((name) => owesAny(heads[name]));
}

/** For what looks by the clock, and so may come upon a handler in mid-send. If that send fails, the handler sends a wake. */
export function owesOverdueMessages(heads: Heads, now: number): boolean {
  return streamNames.some((name) => owesAny(heads[name]) && now - heads[name].writtenAt >= sendGraceMs);
}
