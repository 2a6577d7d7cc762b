// A resource manager with imaginary machines, on the simulation's clock. It learns of placements only from replies.
import { createApi } from '../../lib/api/app.ts';
import type { Demand } from '../../lib/protocol/events.ts';
import type { Reply } from '../../lib/protocol/replies.ts';
import { toWireResource } from '../../lib/protocol/wire.ts';
import { Simulation } from '../../lib/simulate/simulation.ts';
import type { Pool } from './autoscaler.ts';
import type { Job } from './workload.ts';

const rmID = 'cloud';
const config = `
partitions:
  - name: default
    nodesortpolicy: { type: binpacking } # fills nodes one by one, so that others fall idle
    queues:
      - name: root
        submitacl: '*'
        queues: [{ name: sweep }, { name: experiment }, { name: training }]
`;

export interface Machine {
  readonly nodeID: string;
  readonly pool: Pool;
  readonly readyAtSeconds: number;
  joined: boolean;
}

export interface Task {
  readonly job: Job;
  readonly allocationKey: string;
  readonly nodeID: string;
  readonly startedAtSeconds: number;
}

export class Cloud {
  seconds = 0;
  machines: Machine[] = [];
  running: Task[] = [];
  readonly started: Task[] = [];
  readonly #simulation = new Simulation({ eventTypes: [] });
  readonly #api = createApi(this.#simulation);
  readonly #jobs = new Map<string, Job>();
  #machinesMade = 0;

  constructor() {
    this.#send('RegisterResourceManagerRequest', { config });
  }

  get nowMs(): number {
    return this.#simulation.nowMs;
  }

  async demand(): Promise<Demand> {
    return (await this.#api.request('/ws/v1/partition/default/demand')).json();
  }

  submit(job: Job): void {
    const applicationID = job.id;
    this.#jobs.set(applicationID, job);
    this.#send('ApplicationRequest', { new: [{ applicationID, queueName: job.queue, ugi: { user: 'example' } }] });
    const allocations = Array.from({ length: job.tasks }, (_, task) => ({
      applicationID,
      allocationKey: `${job.id}-${task}`,
      resourcePerAlloc: job.resource,
      allocationTags: job.tags,
    }));
    this.#send('AllocationRequest', { allocations });
  }

  startMachine(pool: Pool, bootSeconds: number): void {
    const nodeID = `${pool.name}-${this.#machinesMade++}`;
    this.machines.push({ nodeID, pool, readyAtSeconds: this.seconds + bootSeconds, joined: false });
  }

  /** Work may land between reading the demand and acting on it, so: drain, look again, and only then remove. */
  endMachine(nodeID: string): void {
    this.#send('NodeRequest', { nodes: [{ nodeID, action: 'DRAIN_NODE' }] });
    const isEmpty = this.running.every((task) => task.nodeID !== nodeID);
    this.#send('NodeRequest', { nodes: [{ nodeID, action: isEmpty ? 'DECOMISSION' : 'DRAIN_TO_SCHEDULABLE' }] });
    if (isEmpty) this.machines = this.machines.filter((machine) => machine.nodeID !== nodeID);
  }

  /** Lets time pass: tasks finish, and machines that have booted join. */
  advance(seconds: number): void {
    this.seconds += seconds;
    this.#hear(this.#simulation.wait(seconds).replies);

    const isDone = (task: Task): boolean => task.startedAtSeconds + task.job.runsForSeconds <= this.seconds;
    const allocationsToRelease = this.running
      .filter(isDone)
      .map(({ job, allocationKey }) => ({ applicationID: job.id, allocationKey, terminationType: 'STOPPED_BY_RM' }));
    this.running = this.running.filter((task) => !isDone(task));
    if (allocationsToRelease.length > 0) this.#send('AllocationRequest', { releases: { allocationsToRelease } });

    const booted = this.machines.filter((machine) => !machine.joined && machine.readyAtSeconds <= this.seconds);
    for (const machine of booted) machine.joined = true;
    const nodes = booted.map(({ nodeID, pool }) => ({
      nodeID,
      action: 'CREATE',
      attributes: pool.attributes,
      schedulableResource: toWireResource(pool.capacity),
    }));
    if (nodes.length > 0) this.#send('NodeRequest', { nodes });
  }

  #send(type: string, body: object): void {
    this.#hear(this.#simulation.send({ type, body: { rmID, ...body } }).replies);
  }

  #hear(replies: readonly Reply[]): void {
    for (const { type, body } of replies) {
      if (type === 'ErrorResponse') throw new Error(body.reason);
      if (type !== 'AllocationResponse') continue;
      if (body.rejectedAllocations?.[0]) throw new Error(body.rejectedAllocations[0].reason);
      for (const { applicationID = '', allocationKey = '', nodeID = '' } of body.new ?? []) {
        const job = this.#jobs.get(applicationID);
        if (!job) throw new Error(`${allocationKey} belongs to no job`);
        const task = { job, allocationKey, nodeID, startedAtSeconds: this.seconds };
        this.running.push(task);
        this.started.push(task);
      }
    }
  }
}
