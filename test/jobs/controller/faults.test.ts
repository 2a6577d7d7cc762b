// Users, agents, replies and sweeps run at once while calls fail before and after they take effect.
import { expect, it } from 'vitest';
import { sweep } from '../../../lib/jobs/controller/sweep.ts';
import { defaultQueues } from '../../../lib/jobs/default-queues.ts';
import type { AssignedJob, SyncRequest } from '../../../lib/jobs/requests.ts';
import { Crash, createWorld, timings, type World } from '../world.ts';

const seeds = Number(process.env.JOBS_SEEDS ?? 2);
const slots = 3;

function randomFrom(seed: number) {
  let state = seed * 7919 + 1;
  return () => {
    state = (state * 48271) % 2147483647;
    return state / 2147483647;
  };
}

const bear = (work: Promise<unknown>) =>
  work.catch((error) => {
    if (!(error instanceof Crash)) throw error;
  });

/** Follows the protocol as the agent does. Task 1 fails its first attempt; every attempt logs its name. */
function modelAgent(
  world: World,
  name: string,
  random: () => number,
  history: { started: string[]; succeeded: string[] },
) {
  const call = world.agent(name);
  let stays = 1;
  let isJoined = false;
  let batches = 0;
  const held = new Map<string, { job: string; task: number; attempt: number; stop: boolean }>();
  const ended = new Map<string, SyncRequest['ended'][number]>();
  const die = () => {
    stays++;
    isJoined = false;
    held.clear();
    ended.clear();
  };
  async function finish(session: string) {
    for (const [key, entry] of held) {
      const { job, task, attempt, stop } = entry;
      if (ended.has(key) || random() < 0.4) continue;
      const chunks = [{ task, attempt, stream: 'stdout', data: btoa(`${job}/${task}/${attempt}`) }];
      const request = { session, job, batch: ++batches, chunks };
      while ((await call('/agent/logs', request)).status === 503);
      const exitCode = task === 1 && attempt === 1 ? 3 : 0;
      ended.set(key, { job, key, outcome: stop ? { kind: 'stopped' } : { kind: 'exited', exitCode, message: '' } });
      if (!stop && exitCode === 0) history.succeeded.push(`${job}/${task}`);
    }
  }
  async function step() {
    const session = `${name}-session-${stays}`;
    const joining = { session, address: name, resources: { vcore: slots * 1000 }, labels: {} };
    isJoined ||= (await call('/agent/join', joining)).status === 200;
    if (!isJoined) return;
    await finish(session);
    const request = { session, ended: [...ended.values()], known: [], freePort: 1, leaving: false };
    const { status, body } = await call('/agent/sync', request);
    if (status === 410) die();
    if (status !== 200) return;
    const listed = (body.jobs as AssignedJob[]).flatMap(({ id, tasks }) => tasks.map((task) => ({ job: id, ...task })));
    const before = new Set(held.keys());
    held.clear();
    for (const task of listed) {
      if (!before.has(task.key)) history.started.push(`${task.job}/${task.task}/${task.attempt}`);
      held.set(task.key, task);
    }
    for (const key of ended.keys()) if (!held.has(key)) ended.delete(key);
  }
  return { step, die, load: () => held.size };
}

it.each(Array.from({ length: seeds }, (_, seed) => seed + 1))('loses and doubles nothing (seed %i)', async (seed) => {
  const random = randomFrom(seed);
  const world = await createWorld();
  const ann = world.user('ann');
  const history = { started: [] as string[], succeeded: [] as string[] };
  const agents = ['a', 'b'].map((name) => modelAgent(world, name, random, history));
  const wipes = seed % 2 === 0;
  await world.controller.link.ensureRegistered();
  Object.assign(world.faults, { fails: () => random() < 0.03, repeats: () => random() < 0.05 });

  const cancelled = new Set<string>();
  async function user(round: number) {
    const gang = round % 3 === 0;
    const job = {
      token: `the-token-${round}`,
      command: ['x'],
      resources: { vcore: 1000 },
      count: gang ? 4 : 3,
      gang,
      retries: 1,
    };
    let answer = await ann('/jobs', job);
    // Some users give up, and leave half a submission behind.
    while (answer.status === 503 && random() < 0.7) answer = await ann('/jobs', job);
    if (answer.status !== 200 || random() > 0.2) return;
    cancelled.add(answer.body.id);
    await ann(`/jobs/${answer.body.id}/cancel`, {});
  }
  async function round(number: number) {
    await Promise.all([
      number < 8 && user(number),
      bear(sweep(world.controller)),
      ...agents.map((agent) => agent.step()),
    ]);
    await world.deliver();
    if (!wipes) for (const agent of agents) expect(agent.load()).toBeLessThanOrEqual(slots);
    world.wait(16);
  }

  for (let number = 0; number < 12; number++) {
    await round(number);
    if (number === 2 + (seed % 5)) agents[0].die();
    if (wipes && number === 5) {
      world.post({ type: 'RegisterResourceManagerRequest', body: { rmID: 'jobs', config: defaultQueues } });
    }
  }
  Object.assign(world.faults, { fails: () => false, repeats: () => false });
  for (let number = 12; (await ann('/jobs?active')).body.jobs.length > 0; number++) {
    expect(number, 'rounds until every job has ended').toBeLessThan(100);
    await round(number);
  }
  await round(100);

  expect(new Set(history.started).size).toBe(history.started.length);
  const { jobs } = (await ann('/jobs')).body;
  expect(jobs.length).toBeGreaterThan(3);
  for (const { id, state, count } of jobs) {
    const lines = (await ann(`/jobs/${id}/logs`)).body.chunks.map(({ data }) => atob(data));
    expect(new Set(lines).size).toBe(lines.length);
    if (cancelled.has(id)) continue;
    expect(state).toBe('succeeded');
    for (let task = 0; task < count; task++) {
      expect(history.succeeded).toContain(`${id}/${task}`);
      expect(lines).toContainEqual(expect.stringContaining(`${id}/${task}/`));
    }
  }
  world.wait(timings.retentionMs / 1000 + 1);
  await world.deliver();
  expect(await world.get('/partition/default/applications/active')).toEqual([]);
  await sweep(world.controller);
  expect(await world.storedKeys()).toEqual(['controller position']);
  expect(await world.get('/partition/default/nodes')).toEqual([]);
  expect(world.unexpected).toEqual([]);
});
