// The real controller on dynalite or in memory, with the real engine for a scheduler, a virtual clock and calls that can fail.
import { createApi } from '../../lib/api/app.ts';
import { type ReplyMessage, type RequestMessage, RestError } from '../../lib/client/index.ts';
import { createJobApi } from '../../lib/jobs/api/app.ts';
import { createController } from '../../lib/jobs/controller/controller.ts';
import { Notifier } from '../../lib/jobs/controller/notifier.ts';
import { takeReplies } from '../../lib/jobs/controller/replies.ts';
import { doWork } from '../../lib/jobs/controller/work.ts';
import type { Work } from '../../lib/jobs/controller/work-queue.ts';
import { defaultQueues } from '../../lib/jobs/default-queues.ts';
import { FolderBlobs } from '../../lib/jobs/store/folder-blobs.ts';
import { TaskRoles } from '../../lib/jobs/task-roles.ts';
import { laneOf } from '../../lib/protocol/read-request.ts';
import { Simulation } from '../../lib/simulate/simulation.ts';
import { tempDir } from '../support/temp.ts';
import { dynaliteTable, memoryTable } from './tables.ts';

export const timings = { silenceMs: 60_000, graceMs: 5000, retentionMs: 7_200_000, outputRetentionMs: 3_600_000 };
export class Crash extends Error {}

export type World = Awaited<ReturnType<typeof createWorld>>;

export async function createWorld({
  asInLambda = false,
  config = defaultQueues,
  inMemory = false,
  isOnlyWriter = false,
  agentQueues = {},
} = {}) {
  const simulation = new Simulation({ eventTypes: [] });
  const rest = createApi(simulation);
  const applied = new Set<string>();
  const sequences = { infra: 0, node: 0, allocation: 0 };
  const inbox: ReplyMessage[] = [];
  const postponed: { work: Work; at: number }[] = [];
  const calls: string[] = [];
  /** `fails` is asked before and after each call; `repeats` sends a write twice, as the SDK's retry does. `refusesCall` throttles the API. */
  const faults = { fails: () => false, repeats: () => false, holdsReplies: false, refusesCall: () => false };
  let epoch = 0;
  let delivering = Promise.resolve();

  async function risky<T>(name: string, call: () => T | Promise<T>) {
    calls.push(name);
    if (faults.fails()) throw new Crash(`before ${name}`);
    const result = await call();
    if (faults.fails()) throw new Crash(`after ${name}`);
    return result;
  }

  function enqueue(replies: ReplyMessage['replies']) {
    for (const reply of replies) {
      const stream =
        reply.type === 'NodeResponse' ? 'node' : /^(Register|UpdateConf)/.test(reply.type) ? 'infra' : 'allocation';
      const place = { stream, sequence: ++sequences[stream], epoch, incarnation: 'one' } as const;
      inbox.push({
        ...place,
        infraSequence: sequences.infra,
        nodeSequence: sequences.node,
        applied: [],
        replies: [reply],
      });
    }
    if (!faults.holdsReplies) void deliver();
  }

  function post(request: RequestMessage) {
    if (request.id !== undefined && applied.has(request.id)) return;
    if (request.id !== undefined) applied.add(request.id);
    if (request.type === 'RegisterResourceManagerRequest' && (epoch === 0 || !request.body.ifAbsent)) epoch++;
    enqueue(simulation.send(JSON.parse(JSON.stringify(request))).replies);
  }

  /** As Lambda does: in order, and again until it succeeds. */
  function deliver() {
    delivering = delivering.then(async () => {
      const due = () => postponed.filter(({ at }) => at <= simulation.nowMs);
      while (inbox.length + due().length > 0) {
        const [batch, work] = [inbox.slice(0, 10), due()];
        try {
          if (batch.length > 0) {
            await takeReplies(controller, batch);
            inbox.splice(0, batch.length);
          } else {
            await doWork(
              controller,
              work.map((each) => each.work),
            );
            for (const each of work) postponed.splice(postponed.indexOf(each), 1);
          }
        } catch (error) {
          if (!(error instanceof Crash)) throw error;
        }
      }
    });
    return delivering;
  }

  async function get(path: string) {
    const response = await rest.request(`/rm/jobs/ws/v1${path}`);
    if (!response.ok) throw new RestError(await response.text(), response.status);
    return response.json();
  }

  const { table, keys } = await (inMemory ? memoryTable : dynaliteTable)((name, call) =>
    risky(name, async () => {
      if (faults.repeats()) await call().catch(() => {});
      return call();
    }),
  );
  const send = (request: RequestMessage) =>
    risky(`send to ${laneOf(request.type)}`, () => post(request)).then(() => []);
  const unexpected: unknown[] = [];
  const controller = createController({
    table,
    blobs: new FolderBlobs({ folder: tempDir(), url: 'http://127.0.0.1/blobs/', secret: 'secret' }),
    taskRoles: new TaskRoles({}),
    agentQueues,
    sender: { send, sendUnordered: send },
    rest: {
      get: (path) => risky('rest', () => get(path)),
      explain: (id) => get(`/partition/default/application/${id}/explain`),
    },
    notifier: new Notifier(asInLambda ? undefined : `world ${Math.random()}`),
    work: {
      post: (work, delayMs = 0) =>
        risky('post work', () => {
          postponed.push({ work: JSON.parse(JSON.stringify(work)), at: simulation.nowMs + delayMs });
        }),
    },
    async probe() {
      if (faults.refusesCall() || !(await api.request('/jobs/v1/health')).ok) throw new Crash('probe');
    },
    async readConfiguration() {
      const read = (accept: string) => rest.request('/rm/jobs/ws/v1/config', { headers: { accept } });
      const { Extra: extra = {} } = await (await read('application/json')).json();
      return { text: await (await read('*/*')).text(), extra };
    },
    timings,
    config,
    isOnlyWriter,
    now: () => simulation.nowMs,
    warn: (message, error) => error instanceof Crash || unexpected.push(error ?? message),
  });
  const api = createJobApi(controller, {
    account: '1',
    agents: [{ roleId: 'AROAAGENT', kind: 'open' }],
    admins: ['arn:aws:iam::1:user/admin'],
  });

  const caller = (userArn: string, userId: string) => async (path: string, body?: object | string) => {
    if (faults.refusesCall()) return { status: 429, body: {} };
    const request =
      body === undefined ? {} : { method: 'POST', body: typeof body === 'string' ? body : JSON.stringify(body) };
    const response = await api.request(`/jobs/v1${path}`, request, {
      requestContext: { authorizer: { iam: { userArn, userId } } },
    });
    return { status: response.status, body: await response.json() };
  };

  return {
    controller,
    faults,
    calls,
    inbox,
    postponed,
    now: () => simulation.nowMs,
    unexpected,
    deliver,
    post,
    get,
    user: (name: string) => caller(`arn:aws:iam::1:user/${name}`, 'AIDAUSER'),
    agent: (name: string) => caller(`arn:aws:sts::1:assumed-role/agent/${name}`, `AROAAGENT:${name}`),
    wait: (seconds: number) => enqueue(simulation.wait(seconds).replies),
    storedKeys: async () => (await keys()).sort(),
  };
}
