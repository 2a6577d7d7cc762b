import { extraSettings } from '../../config/extra.ts';
import type { ChangeDetail, ChangeType, EventRecord, EventType } from '../../protocol/events.ts';
import { fromWireResource } from '../../protocol/wire.ts';
import { ApiError } from '../answer.ts';
import type { EventBatchBody, EventRecordBody, HistoryBody } from '../bodies.ts';
import { sparse, toNanoseconds } from '../fields.ts';
import type { Call } from '../lookup.ts';
import { readCount, readFlag } from '../query.ts';

const minuteMs = 60_000;
const historyMinutes = 1440;

const typeNumbers: Record<EventType, number> = { REQUEST: 1, APP: 2, NODE: 3, QUEUE: 4, USERGROUP: 5 };
const changeNumbers: Record<ChangeType, number> = { NONE: 0, SET: 1, ADD: 2, REMOVE: 3 };
const detailNumbers: Record<ChangeDetail, number> = {
  DETAILS_NONE: 0,
  REQUEST_CANCEL: 100,
  REQUEST_ALLOC: 101,
  REQUEST_TIMEOUT: 102,
  APP_ALLOC: 200,
  APP_REQUEST: 201,
  APP_REJECT: 202,
  APP_NEW: 203,
  APP_ACCEPTED: 204,
  APP_RUNNING: 206,
  APP_COMPLETING: 207,
  APP_COMPLETED: 208,
  APP_FAILING: 209,
  APP_FAILED: 210,
  APP_RESUMING: 211,
  APP_EXPIRED: 212,
  APP_CANNOTRUN_QUEUE: 213,
  APP_RUNNABLE_QUEUE: 214,
  APP_CANNOTRUN_QUOTA: 215,
  APP_RUNNABLE_QUOTA: 216,
  NODE_DECOMISSION: 300,
  NODE_SCHEDULABLE: 302,
  NODE_ALLOC: 303,
  NODE_CAPACITY: 304,
  NODE_OCCUPIED: 305,
  NODE_RESERVATION: 306,
  QUEUE_CONFIG: 400,
  QUEUE_DYNAMIC: 401,
  QUEUE_TYPE: 402,
  QUEUE_MAX: 403,
  QUEUE_GUARANTEED: 404,
  QUEUE_APP: 405,
  QUEUE_ALLOC: 406,
  QUEUE_PREEMPTION: 407,
  ALLOC_CANCEL: 500,
  ALLOC_PREEMPT: 501,
  ALLOC_TIMEOUT: 502,
  ALLOC_REPLACED: 503,
  ALLOC_NODEREMOVED: 504,
  UG_USER_LIMIT: 600,
  UG_GROUP_LIMIT: 601,
  UG_APP_LINK: 602,
  UG_USER_RESOURCE: 603,
  UG_GROUP_RESOURCE: 604,
};

export function getEventBatch({ request, engine, events, incarnation }: Call): EventBatchBody<object> {
  const { trackEvents, eventHistorySize, eventBatchSize } = extraSettings(engine.cluster.setup?.extraConfig ?? {});
  if (!trackEvents) throw new ApiError(500, 'event tracking is off: extraConfig sets event.trackingEnabled to false');
  const start = readCount(request, 'start', 0) ?? 0;
  const count = Math.min(readCount(request, 'count', 1) ?? eventBatchSize, eventBatchSize);
  const endId = events.firstId + events.records.length;
  const LowestID = Math.max(events.firstId, endId - eventHistorySize);
  const offset = start - events.firstId;
  const records = start >= LowestID && start < endId ? events.records.slice(offset, offset + count) : undefined;
  const EventRecords = (readFlag(request, 'names') ? records : records?.map(recordBody)) ?? null;
  return { InstanceUUID: incarnation, LowestID, HighestID: Math.max(0, endId - 1), EventRecords };
}

export function refuseEventStream(): never {
  throw new ApiError(501, 'there is no event stream: subscribe on EventBridge, or poll /ws/v1/events/batch');
}

export function getApplicationHistory(call: Call): HistoryBody[] {
  return everyMinute(call, 'applications').map(([timestamp, totalApplications]) => ({ timestamp, totalApplications }));
}

export function getContainerHistory(call: Call): HistoryBody[] {
  return everyMinute(call, 'containers').map(([timestamp, totalContainers]) => ({ timestamp, totalContainers }));
}

/** Only minutes with a change are stored, so the others repeat the count before them. */
function everyMinute({ history, nowMs, request }: Call, counted: 'applications' | 'containers'): [number, string][] {
  const lastMinute = Math.floor(nowMs / minuteMs);
  const firstMinute = Math.max(
    Math.floor((history[0]?.timeMs ?? Infinity) / minuteMs),
    lastMinute - historyMinutes + 1,
  );
  const points: [number, string][] = [];
  for (let minute = firstMinute, index = 0; minute <= lastMinute; minute++) {
    while ((history[index + 1]?.timeMs ?? Infinity) < (minute + 1) * minuteMs) index++;
    points.push([toNanoseconds(minute * minuteMs), String(history[index]?.[counted] ?? 0)]);
  }
  const after = readCount(request, 'after', 0) ?? -1;
  return points.filter(([timestamp]) => timestamp > after).slice(0, readCount(request, 'limit', 1));
}

function recordBody(record: EventRecord): EventRecordBody {
  const { objectID, referenceID, message, eventChangeType = 'NONE', eventChangeDetail = 'DETAILS_NONE' } = record;
  const quantities = Object.entries(fromWireResource(record.resource)).map(([type, value]) => [
    type,
    sparse({ value }),
  ]);
  return {
    type: typeNumbers[record.type],
    ...sparse({
      objectID,
      referenceID,
      eventChangeType: changeNumbers[eventChangeType],
      eventChangeDetail: detailNumbers[eventChangeDetail],
      message,
    }),
    resource: sparse({ resources: Object.fromEntries(quantities) }),
    timestampNano: Number(record.timestampNano),
  };
}
