import type { EventType as RecordType } from '../../lib/protocol/events.ts';

/** The kinds of record that a scheduler can publish to its bus. */
export const EventType = {
  /** `Queue Event`. Always published. */
  QUEUE: 'QUEUE',
  /** `Application Event`. */
  APPLICATION: 'APP',
  /** `Node Event`. */
  NODE: 'NODE',
  /** `Request Event`. */
  REQUEST: 'REQUEST',
  /** `User Group Event`. */
  USER_GROUP: 'USERGROUP',
} as const satisfies Record<string, RecordType>;

export type EventType = (typeof EventType)[keyof typeof EventType];
