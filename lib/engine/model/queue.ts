import type { Acl, LimitConfig, QueueSettings, QueueTemplate } from '../../config/model.ts';
import { recoveryQueueName } from '../../config/names.ts';
import { queueSettings } from '../../config/properties.ts';
import type { StringMap } from '../../protocol/values.ts';
import { type Bound, boundOf, narrow, unlimited } from '../resources/bound.ts';
import { Total } from '../resources/total.ts';
import { isSameJson } from '../structures/collections.ts';
import { MaxCounter } from '../structures/max-counter.ts';
import { NO_ENTRIES, NO_MEMBERS } from '../structures/mostly-empty.ts';
import { type Account, QueueLimits } from './account.ts';
import type { Application } from './application.ts';
import { Entity } from './journal.ts';
import { type Partition, Use } from './partition.ts';

export const LOWEST_PRIORITY = -(2 ** 31);
const HIGHEST_PRIORITY = 2 ** 31 - 1;
export const RECOVERY_QUEUE = `root.${recoveryQueueName}`;

/** A queue's stored settings. Its `properties` include the inherited ones. */
export interface QueueSpec extends QueueTemplate {
  readonly isManaged: boolean;
  readonly isLeaf: boolean;
  readonly isDraining: boolean;
  readonly submitAcl?: Acl;
  readonly adminAcl?: Acl;
  /** Its own child template, or else the nearest ancestor's. */
  readonly template?: QueueTemplate;
  readonly limits: readonly LimitConfig[];
  /** What a dynamic leaf took from its template, which it keeps when its parent's properties change. */
  readonly ownProperties?: StringMap;
}

export class Queue extends Entity {
  readonly partition: Partition;
  readonly parent: Queue | undefined;
  readonly name: string;
  readonly path: string;
  /** This queue, then its ancestors up to root. */
  readonly lineage: readonly Queue[];
  children: ReadonlyMap<string, Queue> = NO_ENTRIES;
  /** A parent has applications only while those from its time as a leaf drain. */
  applications: ReadonlySet<Application> = NO_MEMBERS;

  spec: QueueSpec;
  /** When quota preemption may start; Infinity if it is not due. */
  quotaDeadline = Infinity;

  settings: QueueSettings;
  limits: QueueLimits;
  /** Root's is the capacity of the nodes. */
  max: Bound | undefined = undefined;
  guaranteed: Bound | undefined = undefined;
  /** Zero is unlimited. */
  maxApplications = 0;

  // Totals over the whole subtree.
  readonly allocated = new Total();
  readonly pending = new Total();
  readonly preempting = new Total();
  /** Pending asks that an autoscaler has been told of. */
  readonly signalled = new Total();
  running = 0;
  /** Accepted applications that already take a `maxapplications` slot. */
  starting: ReadonlySet<Application> = NO_MEMBERS;
  /** No allocation of its own applications has a lower priority. */
  priorityFloor = Infinity;
  users: ReadonlyMap<string, Account> = NO_ENTRIES;
  groups: ReadonlyMap<string, Account> = NO_ENTRIES;
  priority = LOWEST_PRIORITY;
  readonly #innerPriorities = new MaxCounter();
  /** What its latest child began with. Dynamic queues come by the thousand and are mostly alike, so they share these. */
  #lastChild: Pick<Queue, 'spec' | 'settings'> | undefined = undefined;
  /** The index's own data about it. */
  cache: unknown = undefined;

  constructor(serial: number, partition: Partition, parent: Queue | undefined, name: string, spec: QueueSpec) {
    super(serial);
    this.partition = partition;
    this.parent = parent;
    this.name = name;
    this.path = parent ? `${parent.path}.${name}` : name;
    // Spreading would leave room for sixteen more.
    this.lineage = [this as Queue].concat(parent?.lineage ?? []);
    const last = parent ? parent.#lastChild : undefined;
    const shared = last && isSameJson(last.spec, spec) ? last : { spec, settings: queueSettings(spec.properties) };
    if (parent) parent.#lastChild = shared;
    this.spec = shared.spec;
    this.settings = shared.settings;
    this.limits = QueueLimits.of(spec.limits, partition.cluster.types);
    this.#readSpec();
  }

  adopt(spec: QueueSpec): void {
    this.spec = spec;
    this.settings = queueSettings(spec.properties);
    this.limits = QueueLimits.of(spec.limits, this.partition.cluster.types);
    this.#readSpec();
    this.#updatePriority();
  }

  /** Root's max is no quota: more machines are exactly what raises it. */
  get quota(): Bound | undefined {
    return this.parent && this.max;
  }

  get freeSlots(): number {
    return this.maxApplications === 0 ? Infinity : this.maxApplications - this.running - this.starting.size;
  }

  /** The highest priority among its applications and children, before its own offset and fence. */
  get innerPriority(): number {
    return this.#innerPriorities.max ?? LOWEST_PRIORITY;
  }

  /** Tells the queue that the priority of one of its applications or children has moved. */
  movePriority(from: number, to: number): void {
    if (from !== LOWEST_PRIORITY) this.#innerPriorities.remove(from);
    if (to !== LOWEST_PRIORITY) this.#innerPriorities.add(to);
    this.#updatePriority();
  }

  /** By type number; Infinity where nothing on the path sets a max. */
  headroom(): number[] {
    const room = unlimited(this.partition.cluster.types);
    for (const queue of this.lineage) narrow(room, queue.max, queue.allocated);
    return room;
  }

  isWithin(ancestor: Queue): boolean {
    return this.lineage[this.lineage.length - ancestor.lineage.length] === ancestor;
  }

  #readSpec(): void {
    if (this.settings.fairShareHalfLifeMs > 0) this.partition.uses |= Use.fairShare;
    this.maxApplications = this.spec.maxApplications;
    if (!this.parent) return;
    const { types } = this.partition.cluster;
    this.max = boundOf(this.spec.max, types);
    this.guaranteed = boundOf(this.spec.guaranteed, types);
  }

  #updatePriority(): void {
    const inner = this.#innerPriorities.max;
    const { priorityFence, priorityOffset } = this.settings;
    const before = this.priority;
    if (inner === undefined) this.priority = LOWEST_PRIORITY;
    else if (priorityFence) this.priority = priorityOffset;
    else this.priority = Math.max(LOWEST_PRIORITY, Math.min(HIGHEST_PRIORITY, inner + priorityOffset));
    if (this.priority !== before) this.parent?.movePriority(before, this.priority);
  }
}
