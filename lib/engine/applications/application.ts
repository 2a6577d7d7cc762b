import type { Amounts, ApplicationState, StringMap } from '../../protocol/values.ts';
import type { Gang } from '../gangs/gang.ts';
import type { Account } from '../limits/account.ts';
import type { Partition } from '../partition.ts';
import { LOWEST_PRIORITY, type Queue } from '../queues/queue.ts';
import { Entity } from '../records/entity.ts';
import { Total } from '../resources/total.ts';
import { NOTHING, type Vector, zeros } from '../resources/vector.ts';
import { Lines } from '../scheduling/line.ts';
import { MaxCounter } from '../structures/max-counter.ts';
import { Entry } from '../structures/ordered-set.ts';
import type { Timer } from '../structures/timers.ts';
import type { Ask } from './ask.ts';

/** What an application was submitted with. */
export interface ApplicationSpec {
  readonly id: string;
  readonly user: string;
  readonly groups: readonly string[];
  readonly tags?: StringMap;
  readonly placeholderAsk?: Amounts;
  readonly isHardGang?: boolean;
  readonly placeholderTimeoutMs: number;
}

export interface TaskGroup {
  readonly name: string;
  readonly minResource: Amounts;
  readonly count: number;
  readonly replaced: number;
  readonly timedOut: number;
}

/** Resource-seconds of ended allocations, by the instance type of their nodes. */
export type UsageHistory = Readonly<Record<string, Amounts>>;

/** An application's stored state. It is replaced, never changed, so a record can share it. */
export interface Progress {
  readonly state: ApplicationState;
  /** The latest transitions. */
  readonly stateLog: readonly (readonly [timeMs: number, state: ApplicationState])[];
  readonly submittedAt: number;
  /** An ask's `creationTime` has moved `submittedAt` back. */
  readonly isBackdated?: boolean;
  readonly startedAt?: number;
  /** It takes a slot of its queues' `maxapplications` although it is only Accepted. */
  readonly isStarting?: boolean;
  /** It counts against its user's and group's `maxapplications`. */
  readonly isCounted?: boolean;
  /** The group that it is charged to: absent until chosen, null if none applies. */
  readonly trackedGroup?: string | null;
  /** Which `maxapplications` has been reported as holding it back. */
  readonly heldBack?: 'queue' | 'quota';
  readonly completesAt?: number;
  readonly placeholdersExpireAt?: number;
  readonly backoffUntil?: number;
  /** Asks that found no node since it last placed one or backed off. */
  readonly misses?: number;
  readonly taskGroups?: readonly TaskGroup[];
  readonly history?: {
    readonly resourceUsage?: UsageHistory;
    readonly preemptedResource?: UsageHistory;
    readonly placeholderResource?: UsageHistory;
  };
}

export class Application extends Entity {
  readonly partition: Partition;
  readonly queue: Queue;
  readonly spec: ApplicationSpec;
  readonly id: string;
  readonly asks = new Map<string, Ask>();

  progress: Progress;
  /** The most that it has had allocated, by type. */
  peak: number[];

  readonly pending: Total;
  readonly real: Total;
  readonly held = new Total();
  readonly signalled = new Total();
  pendingCount = 0;
  realCount = 0;
  pendingPlaceholders = 0;
  /** Placed placeholders. */
  placeholders: Set<Ask> | undefined = undefined;
  /** Pending real asks of task groups. */
  members: Set<Ask> | undefined = undefined;
  /** Members by the key of the placeholder whose release they await. */
  successors: Map<string, Ask> | undefined = undefined;
  openSwaps = 0;
  gangs: Map<string, Gang> | undefined = undefined;
  readonly priorities = new MaxCounter();
  priority = LOWEST_PRIORITY;
  /** Its user's accounts from the leaf up, then its tracked group's. */
  accounts: readonly Account[] = [];
  /** Those of its accounts that have a limit. */
  limited: readonly Account[] = [];
  timer: Timer<Application> | undefined = undefined;
  /** The cluster's `round` in which its meters were last brought up to date. */
  settledInRound = -1;
  backoffTimer: Timer<Application> | undefined = undefined;

  // Its place in the agenda.
  readonly entry = new Entry<Application>(this);
  readonly lines: Lines = new Lines();
  isStale = false;
  usageRank: Vector = NOTHING;
  lastRank = 0.5;

  constructor(serial: number, queue: Queue, spec: ApplicationSpec, progress: Progress) {
    super(serial);
    this.partition = queue.partition;
    this.queue = queue;
    this.spec = spec;
    this.id = spec.id;
    this.progress = progress;
    const width = queue.partition.capacity.values.length;
    this.pending = new Total(width);
    this.real = new Total(width);
    this.peak = zeros(width);
  }

  get state(): ApplicationState {
    return this.progress.state;
  }

  /** Placeholders alone are no work; a swap under way is. */
  get isIdle(): boolean {
    return this.pendingCount === 0 && this.realCount === 0 && this.openSwaps === 0;
  }

  get hasPlaceholders(): boolean {
    return this.placeholders !== undefined && this.placeholders.size > 0;
  }

  taskGroup(name: string): TaskGroup | undefined {
    return this.progress.taskGroups?.find((group) => group.name === name);
  }

  pendingAsks(): Ask[] {
    return this.pendingCount === 0 ? [] : [...this.asks.values()].filter((ask) => ask.status === 'pending');
  }
}

export interface EndedSpec {
  readonly application: ApplicationSpec;
  readonly queuePath: string;
  /** Its state is Completed, Failed or Rejected. */
  readonly progress: Progress;
  readonly peak: Amounts;
  readonly endedAt: number;
  readonly rejection?: string;
}

/** What is remembered of an application until it expires. */
export class EndedApplication extends Entity {
  readonly partition: Partition;
  readonly spec: EndedSpec;
  timer: Timer<EndedApplication> | undefined = undefined;

  constructor(serial: number, partition: Partition, spec: EndedSpec) {
    super(serial);
    this.partition = partition;
    this.spec = spec;
  }
}
