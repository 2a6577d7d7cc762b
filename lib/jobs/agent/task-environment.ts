import type { StringMap } from '../../protocol/values.ts';
import type { AssignedJob, Assignment } from '../requests.ts';
import { markVariable } from './guard.ts';

export interface Surroundings {
  /** The agent's own environment, of which a task gets next to nothing. */
  readonly inherited: Readonly<Record<string, string | undefined>>;
  /** Set if tasks run as another user. */
  readonly user?: string;
  readonly scratch: string;
  readonly gpus: readonly string[];
  readonly mark: string;
}

export function taskEnvironment(
  { id, count, master, launch }: AssignedJob,
  { task, attempt }: Assignment,
  { inherited, user, scratch, gpus, mark }: Surroundings,
): StringMap {
  const names = ['PATH', 'LANG', 'TZ', 'HOME', 'USER', 'LOGNAME'];
  return {
    ...Object.fromEntries(names.flatMap((name) => (inherited[name] === undefined ? [] : [[name, inherited[name]]]))),
    ...(user !== undefined && { HOME: scratch, USER: user, LOGNAME: user }),
    TMPDIR: scratch,
    // CUDA would otherwise number the GPUs differently from nvidia-smi.
    ...(gpus.length > 0 && { CUDA_DEVICE_ORDER: 'PCI_BUS_ID' }),
    ...(master && {
      RANK: String(task),
      WORLD_SIZE: String(count),
      MASTER_ADDR: master.address,
      MASTER_PORT: String(master.port),
    }),
    ...launch?.env,
    FAIRLEAD_JOB: id,
    FAIRLEAD_TASK: String(task),
    FAIRLEAD_COUNT: String(count),
    FAIRLEAD_ATTEMPT: String(attempt),
    CUDA_VISIBLE_DEVICES: gpus.join(','),
    [markVariable]: mark,
  };
}
