import { type Context, Hono } from 'hono';
import * as z from 'zod';
import { parseSelector, SelectorError } from '../../protocol/selector.ts';
import type { JobDetail, JobPage, JobProgress, LogPage } from '../bodies.ts';
import { submit, type User } from '../controller/admission.ts';
import type { Controller } from '../controller/controller.ts';
import { explain } from '../controller/explain.ts';
import { isRunning, type Job, summarise } from '../controller/job.ts';
import { jobTopic } from '../controller/jobs.ts';
import { JobApiError } from '../errors.ts';
import { jobIdPattern } from '../names.ts';
import { submissionSchema } from '../requests.ts';
import { type ApiEnv, check, readBody } from './input.ts';

const pageSizeMax = 100;
const pollMs = 1000;
const listQuery = z.object({
  limit: z.coerce.number().int().min(1).default(pageSizeMax),
  after: z
    .string()
    .regex(/^[\w-]{1,64}$/, 'must be the `next` of an earlier page')
    .optional(),
  active: z.string().optional(),
});
const logQuery = z.object({ after: z.coerce.number().int().min(0).default(0) });

export function userRoutes(controller: Controller): Hono<ApiEnv> {
  const { jobs, logs, hosts, catalogue, doorbell } = controller;

  /** Another user's job looks the same as none. */
  const ownJob = async (context: Context<ApiEnv>): Promise<Job> => {
    const { name } = userOf(context);
    const id = context.req.param('id') ?? '';
    const job = jobIdPattern.test(id) ? await jobs.read(id) : undefined;
    if (job?.user !== name) throw new JobApiError(404, `${name} has no job ${id.slice(0, 64)}: see \`fairlead ps\``);
    return job;
  };

  /** With `wait`, the pause between two polls is spent here if that is free, so that news is passed on at once. */
  const poll = async <Value>(
    context: Context<ApiEnv>,
    read: () => Promise<Value>,
    isNews: (value: Value) => boolean,
  ) => {
    const holds = doorbell.isShared && context.req.query('wait') !== undefined;
    const value = await doorbell.until(jobTopic(context.req.param('id') ?? ''), holds ? pollMs : 0, read, isNews);
    return { ...value, pollMs: holds ? 0 : pollMs };
  };

  return new Hono<ApiEnv>()
    .post('/jobs', async (context) => {
      const user = userOf(context);
      const submission = await readBody(context, submissionSchema);
      checkSelector(submission.selector);
      return context.json(summarise(await submit(controller, user, submission)));
    })
    .get('/jobs', async (context) => {
      const { name } = userOf(context);
      const { limit, after, active } = check(listQuery, context.req.query());
      const list = active === undefined ? 'ofUser' : 'liveOfUser';
      const { ids, next } = await catalogue[list](name, Math.min(limit, pageSizeMax), after);
      const found = await Promise.all(ids.map((id) => jobs.read(id)));
      const page: JobPage = { jobs: found.flatMap((job) => (job?.user === name ? [summarise(job)] : [])), next };
      return context.json(page);
    })
    .get('/jobs/:id', async (context) => {
      const job = await ownJob(context);
      const { command = [], env = {} } = (await jobs.readLaunch(job.id)) ?? {};
      const { selector, priority, retries, timeoutSeconds, failures } = job;
      const running = job.tasks
        .filter(isRunning)
        .map(({ index, attempt, host = '' }) => ({ task: index, attempt, host }));
      const options = { command, env, selector, priority, retries, timeoutSeconds };
      return context.json({ ...summarise(job), ...options, running, failures } satisfies JobDetail);
    })
    .get('/jobs/:id/progress', async (context) => {
      const read = async () => ({ job: summarise(await ownJob(context)) });
      return context.json((await poll(context, read, ({ job }) => job.endedAt !== undefined)) satisfies JobProgress);
    })
    .get('/jobs/:id/logs', async (context) => {
      const { after } = check(logQuery, context.req.query());
      // The job is read first: output is stored before a task's end, so the log of an ended job is then complete.
      const read = async () => {
        const job = summarise(await ownJob(context));
        return { job, ...(await logs.read(job.id, after)) };
      };
      const page: LogPage = await poll(context, read, ({ job, next }) => next > after || job.endedAt !== undefined);
      return context.json(page);
    })
    .get('/jobs/:id/why', async (context) => context.json(await explain(controller, await ownJob(context))))
    .post('/jobs/:id/cancel', async (context) => {
      const job = await ownJob(context);
      return context.json(summarise((await jobs.change(job.id, (change) => change.cancel())) ?? job));
    })
    .get('/hosts', async (context) => {
      userOf(context);
      return context.json(await hosts.list());
    });
}

function userOf(context: Context<ApiEnv>): User {
  const caller = context.get('caller');
  if (caller.kind !== 'user') throw new JobApiError(403, 'an agent may only run its own tasks');
  return caller;
}

function checkSelector(selector: string | undefined): void {
  try {
    if (selector) parseSelector(selector);
  } catch (error) {
    throw error instanceof SelectorError ? new JobApiError(400, `selector: ${error.message}`) : error;
  }
}
