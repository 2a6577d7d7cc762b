// Users, agents, replies and sweeps run at once while calls fail before and after they take effect.
import { expect, it } from 'vitest';
import { sweep } from '../../../lib/jobs/controller/sweep.ts';
import { defaultQueues } from '../../../lib/jobs/default-queues.ts';
import { submit, sweepFor } from '../builders.ts';
import { Crash, createWorld, timings } from '../world.ts';
import { History, modelAgent, slots } from './model-agent.ts';

const seeds = Number(process.env.JOBS_SEEDS ?? 4);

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

const allSeeds = Array.from({ length: seeds }, (_, seed) => seed + 1);
const stepSeconds = timings.silenceMs / 10_000;

it.each(allSeeds)('loses and doubles nothing (seed %i)', async (seed) => {
  const random = randomFrom(seed);
  const world = await createWorld({ inMemory: true, isOnlyWriter: seed % 2 === 0 });
  const ann = world.user('ann');
  const history = new History();
  const agents = ['a', 'b'].map((name) => modelAgent(world, name, history, () => random() < 0.7));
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
    if (answer.status !== 200) return;
    if (random() < 0.3) {
      await ann(`/jobs/${answer.body.id}/hold`, {});
      await ann(`/jobs/${answer.body.id}/priority`, { priority: round });
      while ((await ann(`/jobs/${answer.body.id}/release`, {})).status === 503);
    }
    if (random() > 0.2) return;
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
    if (random() < 0.8) await Promise.all(agents.map((agent) => agent.step()));
    if (!wipes) for (const agent of agents) expect(agent.load()).toBeLessThanOrEqual(slots);
    world.wait(2 * stepSeconds);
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

  expect(history.overlaps).toEqual([]);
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
  await sweepFor(world, timings.silenceMs / 1000 + 1);
  expect(await world.storedKeys()).toEqual([
    'controller numbers',
    'controller position',
    'controller upgrade',
    'controller uptime',
  ]);
  expect(await world.get('/partition/default/nodes')).toEqual([]);
  expect(world.unexpected).toEqual([]);
});

it.each(allSeeds)(
  'stops no task in an outage of any length, and never overlaps two attempts (seed %i)',
  async (seed) => {
    const random = randomFrom(seed);
    const world = await createWorld({ inMemory: true });
    const history = new History();
    let isOver = false;
    const [steady, flaky] = ['steady', 'flaky'].map((name) => modelAgent(world, name, history, () => isOver));
    const agents = [steady, flaky];
    async function steps(count: number, { sweeps = true } = {}) {
      for (let step = 0; step < count; step++) {
        // The agents go first, since a real one's fence is a timer that waits for no round.
        for (const agent of agents) await agent.step();
        if (sweeps) await bear(sweep(world.controller));
        if (!world.faults.holdsReplies) await world.deliver();
        for (const agent of agents) await agent.step();
        world.wait(stepSeconds);
      }
    }
    await steps(1);
    const id = await submit(world, { count: slots + 1, retries: 1 });
    await steps(2);
    expect(steady.load() + flaky.load()).toBe(slots + 1);

    const outages = [
      { refusesCall: () => true, holdsReplies: true, sweeps: false },
      { refusesCall: () => true },
      { refusesCall: () => random() < 0.9 },
      { fails: () => true, holdsReplies: true },
    ];
    // Each kind comes once, from a moment's length to ten times the silence. Hosts are cut off before, in and after them.
    for (const [number, { sweeps, ...outage }] of outages.entries()) {
      const length = 1 + Math.floor(100 ** ((random() + ((number + seed) % 4)) / 4));
      const cutOff = { before: random() < 0.3, during: random() < 0.3, after: random() < 0.5 };
      flaky.network.isCutOff = cutOff.before;
      await steps(Math.floor(random() * 9));
      flaky.network.isCutOff = cutOff.during;
      Object.assign(world.faults, outage);
      await steps(length, { sweeps });
      Object.assign(world.faults, { fails: () => false, refusesCall: () => false, holdsReplies: false });
      flaky.network.isCutOff = cutOff.after;
      await steps(1 + Math.floor(random() * 14));
      flaky.network.isCutOff = false;
      await steps(1);
    }
    expect(history.fenced.filter((each) => each.startsWith('steady'))).toEqual([]);

    // A host that is cut off for good does lose its tasks, and they run elsewhere.
    steady.network.isCutOff = true;
    await steps(14);
    expect(history.fenced.filter((each) => each.startsWith('steady'))).not.toEqual([]);
    isOver = true;
    await steps(20);
    expect((await world.user('ann')(`/jobs/${id}`)).body.state).toBe('succeeded');
    expect([history.overlaps, world.unexpected]).toEqual([[], []]);
  },
);
