import type { PartitionBody } from '../../../api/bodies.ts';
import type { QueueRow } from './queue-tree.ts';
import type { Place } from './rest.ts';
import type { Route } from './route.ts';
import type { Sample } from './usage-history.ts';

/** What every view of a partition starts from. */
export interface Scope {
  readonly route: Route;
  readonly place: Place;
  readonly partition: PartitionBody;
  /** Root first. */
  readonly queues: readonly QueueRow[];
  readonly history: readonly Sample[];
  readonly types: readonly string[];
  /** The resource type that charts and meters show. */
  readonly type: string;
}
