// Most of an array's tasks wait, and differ only in their index. Stored as runs, they add nothing to each read and write.
import type { Job } from './job.ts';
import type { Task } from './task.ts';

/** `alike` counts the tasks after it that are the same but for their index, which goes up by one. */
type TaskRun = Task & { alike?: number };

type FoldedJob = Omit<Job, 'tasks'> & { readonly tasks: readonly TaskRun[] };

/** Tasks that wait have nothing but their state and their tally. */
const follows = (task: Task, before: Task): boolean =>
  (task.state === 'asked' || task.state === 'pending') &&
  task.state === before.state &&
  task.index === before.index + 1 &&
  task.ask === before.ask &&
  task.attempt === before.attempt &&
  task.failures === before.failures &&
  task.losses === before.losses &&
  task.avoid === before.avoid;

export function foldTasks(job: Job): FoldedJob {
  const runs: TaskRun[] = [];
  let run: TaskRun | undefined;
  let before: Task | undefined;
  for (const task of job.tasks) {
    if (run && before && follows(task, before)) run.alike = (run.alike ?? 0) + 1;
    else {
      run = { ...task };
      runs.push(run);
    }
    before = task;
  }
  return { ...job, tasks: runs };
}

export function unfoldTasks(job: FoldedJob): Job {
  const tasks: Task[] = [];
  for (const { alike = 0, ...task } of job.tasks) {
    for (let offset = 0; offset <= alike; offset += 1) tasks.push({ ...task, index: task.index + offset });
  }
  return { ...job, tasks };
}
