// What the scheduler puts on EventBridge.
import type { Demand, EventRecord, EventType, FinishedAllocation, QueueUsage } from './events.ts';
import type { ExactAmounts } from './values.ts';

export const busSource = 'fairlead';

/** The `detail-type` under which each type of record is published. */
export const recordDetailTypes = {
  QUEUE: 'Queue Event',
  APP: 'Application Event',
  NODE: 'Node Event',
  REQUEST: 'Request Event',
  USERGROUP: 'User Group Event',
} as const satisfies Record<EventType, string>;

export interface DetailHeader {
  readonly rmID: string;
  readonly partition: string;
  /** Counts 1, 2, 3… per cluster. */
  readonly sequence: number;
  /** Changes only with a new or restored table; the sequence then starts again. */
  readonly incarnation: string;
  /** Only on a detail that was split: counts from 1. */
  readonly part?: number;
  /** Only on a detail that was split: true on its final part. */
  readonly last?: boolean;
}

export interface RecordDetail extends DetailHeader, EventRecord {
  /** The record's resource as plain numbers, which rules can match. */
  readonly amounts: ExactAmounts;
}

export interface DemandDetail extends DetailHeader, Demand {}

export interface QueueUsageDetail extends DetailHeader {
  readonly queues: readonly QueueUsage[];
}

export interface FinishedDetail extends DetailHeader {
  readonly allocations: readonly FinishedAllocation[];
}

export interface BusDetails extends Record<(typeof recordDetailTypes)[EventType], RecordDetail> {
  readonly 'Demand Changed': DemandDetail;
  readonly 'Queue Usage': QueueUsageDetail;
  readonly 'Allocations Finished': FinishedDetail;
}

export type DetailType = keyof BusDetails;

/** An event as a rule delivers it, less the fields that EventBridge adds. */
export type BusEvent = {
  [Type in DetailType]: {
    readonly source: typeof busSource;
    readonly 'detail-type': Type;
    readonly detail: BusDetails[Type];
  };
}[DetailType];
