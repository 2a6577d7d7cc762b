import type { EventBatchBody } from '../../../api/bodies.ts';
import type { EventRecord } from '../../../protocol/events.ts';

export const eventsKept = 1000;

export interface LoggedEvent extends EventRecord {
  readonly id: number;
}

export interface EventLog {
  readonly instance: string;
  /** Newest first, with no gap between them. */
  readonly events: readonly LoggedEvent[];
}

export type ReadBatch = (start: number, count: number) => Promise<EventBatchBody<EventRecord>>;

/** Adds what is new. After a burst or a restored table it skips to the latest events instead of trailing behind. */
export async function followEvents(log: EventLog | undefined, read: ReadBatch): Promise<EventLog> {
  const next = (log?.events[0]?.id ?? -1) + 1;
  const { InstanceUUID: instance, LowestID, HighestID } = await read(next, 1);
  const continues = log?.instance === instance && next <= HighestID + 1;
  const start = Math.max(continues ? next : 0, LowestID, HighestID + 1 - eventsKept);
  const records = start > HighestID ? [] : ((await read(start, eventsKept)).EventRecords ?? []);
  const added = records.map((record, index) => ({ ...record, id: start + index })).reverse();
  const older = continues && start === next ? log.events : [];
  return { instance, events: [...added, ...older].slice(0, eventsKept) };
}

export const eventSubjects: Readonly<Record<EventRecord['type'], string>> = {
  QUEUE: 'Queue',
  APP: 'Application',
  NODE: 'Node',
  REQUEST: 'Ask',
  USERGROUP: 'User or group',
};

/** Such as `add · alloc`: the change, and what about the subject changed. */
export function describeChange({ eventChangeType, eventChangeDetail }: EventRecord): string {
  const detail = eventChangeDetail?.replace(/^(REQUEST|APP|NODE|QUEUE|UG)_/, '').replaceAll('_', ' ');
  return [eventChangeType, detail].filter(Boolean).join(' · ').toLowerCase();
}
