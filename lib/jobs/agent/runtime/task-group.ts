import type { Identity } from '../accounts.ts';

export interface Booking {
  readonly vcore: number;
  /** Undefined if the task may use whatever memory the host can spare. */
  readonly memoryBytesMax?: number;
}

export interface MemoryUse {
  /** Undefined on kernels that do not record it. */
  readonly peakBytes?: number;
  /** The kernel has killed one of the task's processes for want of memory. */
  readonly wasKilled: boolean;
}

/** All the processes of one task, however they have detached themselves. */
export interface TaskGroup {
  /** Shell commands that the first process must run before the task's own command. */
  readonly preamble: string;
  /** Takes in the first process, or that of a step. It must not have started any other. */
  add(pid: number, isRunning: () => boolean): void;
  pids(): number[];
  /** Called before KILL, so that the task cannot fork faster than it is killed. */
  forbidForks(): void;
  memory(): MemoryUse | undefined;
  remove(): Promise<void>;
}

/** The groups of one agent. */
export interface TaskGroups {
  create(booking: Booking, identity: Identity | undefined): TaskGroup;
  /** Of all tasks. */
  pids(): number[];
  remove(): Promise<void>;
}
