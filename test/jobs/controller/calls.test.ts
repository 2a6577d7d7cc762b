// What short tasks cost in calls to the table and the scheduler.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, it, onTestFinished, vi } from 'vitest';
import { jobsOn } from '../../../lib/jobs/controller/hosts.ts';
import { cores, exit, joinHost, pass, submit } from '../builders.ts';
import { createWorld } from '../world.ts';

it("leaves an array with a host between two of its tasks, until it is clear that the host's turn is over", async () => {
  const world = await createWorld({ inMemory: true });
  const host = await joinHost(world, 'a');
  const job = await submit(world, { count: 2 });
  const [{ key }] = await host.tasks();
  const listed = async () => (await world.controller.hosts.all()).flatMap(jobsOn);
  world.faults.holdsReplies = true;
  const sync = async (ended: object[]) =>
    (await host.call('sync', { ended, known: [job], freePort: 1, leaving: false })).body.jobs;

  expect(await sync([{ job, key, outcome: exit(0) }])).toMatchObject([{ id: job, tasks: [] }]);
  expect(await listed()).toEqual([job]);
  expect(await sync([])).toEqual([]);
  expect(await listed()).toEqual([]);
});

it('gives an idle agent its next task in the call that reports its last, where waiting is free', async () => {
  const world = await createWorld({ inMemory: true });
  const host = await joinHost(world, 'a');
  const job = await submit(world, { count: 2 });
  const [{ key }] = await host.tasks();
  // The wait then cannot run out, however slow the machine.
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'performance'] });
  onTestFinished(() => void vi.useRealTimers());
  world.faults.holdsReplies = true;
  const ended = [{ job, key, outcome: exit(0) }];
  const answer = host.call('sync', { ended, known: [job], freePort: 1, leaving: false });
  while (vi.getTimerCount() === 0) await nextTurn();
  await world.deliver();
  expect((await answer).body.jobs).toMatchObject([{ id: job, tasks: [{ task: 1 }] }]);
  expect(await world.controller.jobs.read(job)).toMatchObject({ succeeded: 1, attempts: [{ task: 0 }] });
});

it('reviews placements that come close together once, and still notices one that is not claimed', async () => {
  const world = await createWorld({ inMemory: true });
  const host = await joinHost(world, 'a');
  const job = await submit(world, { count: 2 });
  const [{ key }] = await host.tasks();
  await pass(world, 0.5);
  await host.sync([{ job, key, outcome: exit(0) }]);
  expect(world.postponed).toMatchObject([{ work: { kind: 'review', jobs: [job] } }]);
  await pass(world, 4.5);
  expect(await world.controller.hosts.list()).toMatchObject([{ quiet: undefined }]);
  await pass(world, 1);
  expect(await world.controller.hosts.list()).toMatchObject([{ quiet: true }]);
});

it('notices a placement whose time runs out during the review that it shares', async () => {
  const world = await createWorld({ inMemory: true });
  const { jobs, hosts } = world.controller;
  const host = await joinHost(world, 'a');
  const job = await submit(world, { count: 2 });
  const [{ key }] = await host.tasks();
  await pass(world, 0.5);
  await host.sync([{ job, key, outcome: exit(0) }]);
  const change = jobs.change.bind(jobs);
  vi.spyOn(jobs, 'change').mockImplementationOnce((...given) => {
    world.wait(0.6);
    return change(...given);
  });
  await pass(world, 4.5);
  await pass(world, 1);
  expect(await hosts.list()).toMatchObject([{ quiet: true }]);
});

it('tells a host of several jobs with one write', async () => {
  const world = await createWorld({ inMemory: true });
  await joinHost(world, 'a', { resources: cores(3) });
  const { hosts } = world.controller;
  world.calls.length = 0;
  await Promise.all(['x', 'y', undefined, 'x'].map((job) => hosts.notify('a', job)));
  expect(world.calls).toEqual(['UpdateItemCommand']);
  expect((await hosts.all()).flatMap(jobsOn)).toEqual(['x', 'y']);
});

it('stores an array with a thousand waiting tasks in one write unit, and gives each task back as it was', async () => {
  const world = await createWorld({ inMemory: true });
  const host = await joinHost(world, 'a', { resources: cores(2) });
  const id = await submit(world, { count: 1000, retries: 1 });
  await host.run((task) => exit(task));
  const { jobs } = world.controller;
  const changed = await jobs.change(id, (_, job) => void Object.assign(job, { message: 'stored again' }));
  const stored = await jobs.readStored(id);
  expect(stored?.doc).toEqual(changed);
  expect(stored?.doc.tasks).toHaveLength(999);
  expect(stored?.doc.tasks.filter(({ attempt }) => attempt === 2)).toMatchObject([{ index: 1 }]);
  expect(stored?.item.body).toSatisfy(({ length }) => length < 1000);
});
