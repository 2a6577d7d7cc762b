import { existsSync, mkdirSync, readdirSync, rmdirSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import pRetry from 'p-retry';
import type { Identity } from '../accounts.ts';
import { type CgroupPaths, childOf, directoriesOf } from './cgroup-setup.ts';
import { readKernelFile, shellQuote } from './processes.ts';
import type { Booking, MemoryUse, TaskGroup, TaskGroups } from './task-group.ts';

const clamp = (value: number, min: number, max: number): number => Math.min(max, Math.max(min, Math.round(value)));

/** A control group for each task, under the agent's. */
export class Cgroups implements TaskGroups {
  readonly #paths: CgroupPaths;
  readonly #processesMax = processesMax();
  #count = 0;

  constructor(paths: CgroupPaths) {
    this.#paths = paths;
  }

  create(booking: Booking, identity: Identity | undefined): TaskGroup {
    this.#count += 1;
    const paths = childOf(this.#paths, `task-${this.#count}`);
    const directories = directoriesOf(paths);
    for (const directory of directories) mkdirSync(directory);
    writeIfPresent(paths.pids, 'pids.max', this.#processesMax);
    applyBooking(paths, booking);
    // To move another process, the kernel first waits some 10 ms for all processors. A thread that moves itself is
    // spared that, but only version 1 has the file for it, and only the agent's own user may write there.
    const joinsItself = paths.version === 1 && identity === undefined;
    const joins = joinsItself ? directories.map((each) => `echo 0 >${shellQuote(`${each}/tasks`)} || exit`) : [];
    const joining = new Map<number, () => boolean>();
    // When the host is short of memory, the kernel ends a task without a limit before any that keeps to its own.
    const yields = booking.memoryBytesMax === undefined ? ['echo 1000 2>/dev/null >/proc/self/oom_score_adj'] : [];
    return {
      preamble: [...joins, ...yields].join('\n'),
      add(pid, isRunning) {
        if (joinsItself) joining.set(pid, isRunning);
        else for (const directory of directories) write(directory, 'cgroup.procs', pid);
      },
      pids() {
        for (const [pid, isRunning] of joining) if (!isRunning()) joining.delete(pid);
        return [...new Set([...joining.keys(), ...pidsUnder(paths.memory)])];
      },
      forbidForks: () => writeIfPresent(paths.pids, 'pids.max', 0),
      memory: () => readMemoryUse(paths),
      remove: () => removeGroup(paths),
    };
  }

  pids(): number[] {
    return pidsUnder(this.#paths.memory);
  }

  remove(): Promise<void> {
    return removeGroup(this.#paths);
  }
}

/** A quarter of the machine's process ids, so that a task that forks without end leaves its neighbours some. */
export function processesMax(): number {
  const ceilings = ['pid_max', 'threads-max'].map((name) => Number(readKernelFile(`/proc/sys/kernel/${name}`)));
  return Math.floor(Math.min(...ceilings.map((ceiling) => ceiling || 32_768)) / 4);
}

/** For version 1, and for container engines, which convert it themselves. */
export const cpuSharesOf = (vcore: number): number => clamp(1.024 * vcore, 2, 262_144);

function applyBooking({ version, memory, cpu }: CgroupPaths, { vcore, memoryBytesMax }: Booking): void {
  if (version === 1) {
    writeIfPresent(cpu, 'cpu.shares', cpuSharesOf(vcore));
    if (memoryBytesMax === undefined) return;
    write(memory, 'memory.limit_in_bytes', memoryBytesMax);
    writeIfPresent(memory, 'memory.memsw.limit_in_bytes', memoryBytesMax);
  } else {
    // Weights end at 10,000, which this gives to 250 cores.
    writeIfPresent(cpu, 'cpu.weight', clamp(vcore / 25, 1, 10_000));
    writeIfPresent(memory, 'memory.oom.group', 1);
    if (memoryBytesMax === undefined) return;
    write(memory, 'memory.max', memoryBytesMax);
    writeIfPresent(memory, 'memory.swap.max', 0);
  }
}

export function readMemoryUse({ version, memory }: CgroupPaths): MemoryUse {
  const read = (name: string): string => readKernelFile(`${memory}/${name}`);
  return {
    peakBytes: Number(read(version === 1 ? 'memory.max_usage_in_bytes' : 'memory.peak')) || undefined,
    wasKilled: /^oom_kill [1-9]/m.test(read(version === 1 ? 'memory.oom_control' : 'memory.events')),
  };
}

function write(directory: string, name: string, value: number): void {
  writeFileSync(`${directory}/${name}`, `${value}`);
}

function writeIfPresent(directory: string | undefined, name: string, value: number): void {
  if (directory !== undefined && existsSync(`${directory}/${name}`)) write(directory, name, value);
}

/** The group and those below it, the deepest first. A group may be removed while it is read. */
function groupsUnder(directory: string): string[] {
  try {
    // Each group below it adds a link, and counting those is far cheaper than listing its dozens of files.
    if (statSync(directory).nlink === 2) return [directory];
    const children = readdirSync(directory, { withFileTypes: true }).filter((entry) => entry.isDirectory());
    return [...children.flatMap(({ name }) => groupsUnder(join(directory, name))), directory];
  } catch (error) {
    if (['ENOENT', 'ENODEV'].includes((error as NodeJS.ErrnoException).code ?? '')) return [];
    throw error;
  }
}

function pidsUnder(directory: string): number[] {
  const lines = groupsUnder(directory).flatMap((group) => readKernelFile(`${group}/cgroup.procs`).split('\n'));
  // A process of another PID namespace is listed as 0, which as a target would mean the agent's own process group.
  return lines.map(Number).filter((pid) => pid > 0);
}

/** A group may have others below it, and may stay busy for a moment after its last process has gone. */
async function removeGroup(paths: CgroupPaths): Promise<void> {
  const directories = directoriesOf(paths);
  const removeAll = (groups: readonly string[]): void => {
    for (const group of groups) rmdirSync(group);
  };
  try {
    removeAll(directories);
  } catch {
    await pRetry(() => removeAll(directories.flatMap(groupsUnder)), { retries: 8, minTimeout: 10 });
  }
}
