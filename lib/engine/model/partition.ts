import type { PartitionConfig } from '../../config/model.ts';
import type { StringMap } from '../../protocol/values.ts';
import { fullPartitionName } from '../../protocol/wire.ts';
import { Total } from '../resources/total.ts';
import { setEntry } from '../structures/collections.ts';
import type { Application, EndedApplication } from './application.ts';
import type { Ask } from './ask.ts';
import { Claims } from './claim.ts';
import type { Cluster } from './cluster.ts';
import { Evictions } from './evictions.ts';
import { Forecast } from './forecast.ts';
import { Entity } from './journal.ts';
import type { ChangeListener } from './listener.ts';
import { MeterTable } from './meter-table.ts';
import { compareNodeIds, type ForeignAllocation, type Node } from './node.ts';
import type { Queue } from './queue.ts';
import { Shapes } from './shape.ts';

/** What some rules need before they have anything to say. Each is a bit of `Partition.uses`. */
export enum Use {
  /** An ask or foreign work with tags, a task group or a run-time limit. */
  tags = 1,
  claims = 2,
  fairShare = 4,
}

/** Nodes, and the queue tree that shares them. */
export class Partition extends Entity {
  readonly cluster: Cluster;
  readonly name: string;
  readonly fullName: string;
  /** What every one of its nodes has. Those that have no others share this object. */
  readonly nodeAttributes: StringMap;
  readonly createdAt: number;
  config: PartitionConfig;

  /** By full path. */
  readonly queues = new Map<string, Queue>();
  readonly nodes = new Map<string, Node>();
  readonly foreign = new Map<string, ForeignAllocation>();
  readonly applications = new Map<string, Application>();
  /** Completed and Failed applications, by serial: an id may have been used more than once. */
  readonly completed = new Map<number, EndedApplication>();
  readonly rejected = new Map<string, EndedApplication>();
  readonly queueMeters: MeterTable = new MeterTable(this, 'queue');
  readonly userMeters: MeterTable = new MeterTable(this, 'user');
  /** What rules have stored, by key. */
  readonly ruleRecords = new Map<string, RuleRecord>();

  readonly capacity = new Total();
  pendingAsks = 0;
  allocations = 0;
  /** Asks and allocations that have a run-time limit. */
  asksWithLimits = 0;
  /** What it has used so far. Bits are never cleared. */
  uses = 0;
  readonly claims = new Claims();
  readonly forecast = new Forecast();
  /** By the serial of an ask that has preempted: the ask while it is pending, and its victims not yet released. */
  readonly preemptors = new Map<number, Ask>();
  readonly victimCounts = new Map<number, number>();
  readonly evictions = new Evictions();
  readonly quotaDeadlines = new Set<Queue>();
  readonly shapes: Shapes;
  readonly listener: ChangeListener;
  #root: Queue | undefined = undefined;
  #nodesById: Node[] | undefined = undefined;

  constructor(serial: number, cluster: Cluster, config: PartitionConfig, createdAt: number) {
    super(serial);
    this.cluster = cluster;
    this.name = config.name;
    this.fullName = fullPartitionName(cluster.rmID, config.name);
    this.nodeAttributes = { 'si/node-partition': this.fullName };
    this.createdAt = createdAt;
    this.config = config;
    this.shapes = new Shapes(cluster.types, (shape) => this.listener.shapeDropped(shape));
    this.listener = cluster.listenerFor(this);
  }

  get root(): Queue {
    this.#root ??= this.queues.get('root');
    if (!this.#root) throw new Error(`partition ${this.name} has no root queue`);
    return this.#root;
  }

  get nodesById(): readonly Node[] {
    this.#nodesById ??= [...this.nodes.values()].sort(compareNodeIds);
    return this.#nodesById;
  }

  setNode(id: string, node: Node | undefined): void {
    setEntry(this.nodes, id, node);
    this.#nodesById = undefined;
  }
}

/** What a rule has stored under one key. The value is plain JSON, and is replaced, never changed. */
export class RuleRecord extends Entity {
  readonly partition: Partition;
  readonly key: string;
  value: unknown;

  constructor(serial: number, partition: Partition, key: string, value: unknown) {
    super(serial);
    this.partition = partition;
    this.key = key;
    this.value = value;
  }
}
