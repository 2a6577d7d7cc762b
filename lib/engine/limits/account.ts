import type { Application } from '../applications/application.ts';
import type { Queue } from '../queues/queue.ts';
import { Total } from '../resources/total.ts';
import type { RoomCrowd } from '../scheduling/account-crowds.ts';
import type { Crowd } from '../scheduling/crowds.ts';
import type { Sleeper } from '../scheduling/sleepers.ts';
import type { Limit } from './queue-limits.ts';

const NO_CROWDS: readonly RoomCrowd[] = [];

/** What one user or one tracked group uses under one queue. It lives while an application refers to it. */
export class Account {
  readonly kind: 'user' | 'group';
  readonly name: string;
  readonly queue: Queue;
  readonly allocated = new Total();
  readonly signalled = new Total();
  /** The applications that count against `maxapplications`. */
  readonly running = new Set<Application>();
  /** Work that waits for this account's usage to fall. */
  sleepers: Set<Sleeper> | undefined = undefined;
  refusals = 0;
  slotCrowd: Crowd | undefined = undefined;
  roomCrowds: readonly RoomCrowd[] = NO_CROWDS;
  limit: Limit | undefined = undefined;
  applications = 0;

  constructor(kind: 'user' | 'group', name: string, queue: Queue) {
    this.kind = kind;
    this.name = name;
    this.queue = queue;
    this.readLimit();
  }

  readLimit(): void {
    const { limits } = this.queue;
    this.limit = this.kind === 'user' ? limits.forUser(this.name) : limits.groups.get(this.name);
  }
}
