// Clusters that are filled until they refuse more, with each function in a process of the size that is deployed.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import type { FunctionThread } from '../../lib/local/function-thread.ts';
import { LocalFunction } from '../../lib/local/local-function.ts';
import { type Platform, startPlatform } from '../../lib/local/platform.ts';
import { deployScheduler } from '../../lib/local/scheduler.ts';
import { defaultMemoryMiB } from '../../lib/protocol/memory-charges.ts';
import { Driver, type Message } from '../e2e/driver.ts';
import { cleanUpLater } from '../support/cleanup.ts';
import { runCli } from '../support/cli.ts';
import { tempDir } from '../support/temp.ts';
import { type Benchmark, figure, type Row, timed } from './benchmark.ts';
import { CappedFunction } from './capped-function.ts';
import { bundleOf } from './metered-stack.ts';
import { register, rmID, times } from './workloads.ts';

async function startCappedStack(memoryMiB: number) {
  const platform = await startPlatform({ dataDir: tempDir(), port: 0, codeOf: bundleOf });
  cleanUpLater(() => platform.stop());
  writeFileSync(join(platform.dataDir, 'dev.json'), JSON.stringify({ url: platform.url, pid: process.pid }));
  const functions: Record<string, CappedFunction> = {};
  const defineFunction: Platform['defineFunction'] = (definition) => {
    const { name } = definition;
    functions[name] = new CappedFunction(['infra', 'node'].includes(name) ? 1024 : memoryMiB);
    const environment = { ...platform.environment, ...definition.environment };
    const thread = functions[name] as unknown as FunctionThread;
    return new LocalFunction({ ...definition, environment, concurrency: 1 }, bundleOf(name), thread);
  };
  const environment = { FAIRLEAD_MEMORY_MB: `${memoryMiB}` };
  await deployScheduler({ ...platform, defineFunction }, { cycle: true, environment });
  return { url: platform.url, dataDir: platform.dataDir, functions, driver: new Driver(platform.url) };
}

/** Text that neither compresses well nor fits one byte a character. */
const noise = (length: number) => `ā${times(length / 10, () => Math.random().toString(36).slice(2, 12)).join('')}`;
const message = (type: string, body: object): Message => ({ type, body: { rmID, ...body } });
const applicationsOf = (from: number, count: number, more: (index: number) => object) =>
  message('ApplicationRequest', {
    new: times(count, (i) => ({ applicationID: `app-${from + i}`, ugi: { user: 'ana' }, ...more(from + i) })),
  });
const asksOf = (from: number, count: number, more: (index: number) => object) =>
  message('AllocationRequest', {
    allocations: times(count, (i) => ({
      allocationKey: `ask-${from + i}`,
      resourcePerAlloc: { vcore: 1, memory: 2 ** 30 },
      ...more(from + i),
    })),
  });
const nodesOf = (from: number, count: number, attributes: () => object | undefined) =>
  message('NodeRequest', {
    nodes: times(count, (i) => ({
      nodeID: `node-${from + i}`,
      action: 'CREATE',
      attributes: attributes(),
      schedulableResource: { vcore: 4, memory: 2 ** 34 },
    })),
  });
const teams = applicationsOf(0, 200, (app) => ({ queueName: `root.team${app}` }));

/** Each gives the requests of one round. Nodes come last, since they are let in whatever else the cluster holds. */
const fillings: Record<string, { work(round: number): Message[]; nodes(round: number): Message }> = {
  asks: {
    work: (round) => [
      ...(round ? [] : [teams]),
      asksOf(round * 5000, 5000, (i) => ({ applicationID: `app-${i % 200}` })),
    ],
    nodes: (round) => nodesOf(round * 4000, 4000, () => undefined),
  },
  applications: {
    work: (round) => [
      applicationsOf(round * 4000, 4000, (i) => ({ ugi: { user: `user${i}` }, queueName: `root.team${i % 40_000}` })),
      asksOf(round * 4000, 4000, (i) => ({ applicationID: `app-${i}` })),
    ],
    nodes: (round) => nodesOf(round * 4000, 4000, () => undefined),
  },
  text: {
    work: (round) => [
      ...(round ? [] : [teams]),
      asksOf(round * 80, 80, (i) => ({
        applicationID: `app-${i % 200}`,
        allocationKey: noise(1000),
        allocationTags: { note: noise(10_000) },
      })),
    ],
    nodes: (round) => nodesOf(round * 400, 400, () => ({ note: noise(2000) })),
  },
};

/** What the dashboard's first page reads, in the order in which it can. */
async function readOverview(url: string) {
  const get = async (path: string) => {
    const response = await fetch(`${url}/rm/${rmID}/ws/v1${path}`);
    assert(response.ok, `${path}: ${response.status}`);
    return JSON.parse(await response.text());
  };
  const partition = '/partition/default';
  await get('/partitions');
  await Promise.all([get(`${partition}/queues`), get(`${partition}/queue/root/history?points=300`)]);
  await Promise.all([get(`${partition}/nodes?summary=&limit=1000`), get(`${partition}/preemptions?limit=4`)]);
}

async function* fill(name: string, memoryMiB: number): AsyncIterable<Row> {
  const { url, dataDir, functions, driver } = await startCappedStack(memoryMiB);
  let refusal: string | undefined;
  driver.onReply = ({ body }) => {
    const { rejected, rejectedAllocations } = body as Record<string, { reason: string }[] | undefined>;
    refusal ??= (rejected ?? rejectedAllocations)?.[0].reason;
  };
  const untilRefused = async (requestsOf: (round: number) => Message[]) => {
    refusal = undefined;
    for (let round = 0; !refusal; round += 2) await driver.play([...requestsOf(round), ...requestsOf(round + 1)]);
    assert.match(refusal, /limit/);
  };
  const rest = async () => {
    for (let idleMs = 0; idleMs < 1500; await setTimeout(100)) {
      idleMs = Object.values(functions).some(({ isBusy }) => isBusy) ? 0 : idleMs + 100;
    }
  };
  await driver.play(register([], { placementrules: [{ name: 'provided', create: true }] }));
  await untilRefused(fillings[name].work);
  await untilRefused((round) => [fillings[name].nodes(round)]);
  await rest();
  functions.cycle.cool();
  const reloadMs = await timed(() => driver.request(message('ResyncRequest', {})));
  await rest();

  const fromCold = async (what: string, act: () => Promise<unknown>, most?: number): Promise<Row> => {
    functions.api.cool();
    const value = await timed(act);
    const target = most === undefined ? undefined : { value, most, text: `${most / 1000} s` };
    return { what: `  ${what}, from cold`, measured: `${figure(value)} ms`, target };
  };
  const cli = async (command: string, expected: RegExp) => {
    const { stdout, stderr } = await runCli([command, '--data', dataDir], { built: true });
    assert.match(stdout, expected, stderr || undefined);
  };
  const [partition] = (await (await fetch(`${url}/ws/v1/partitions`)).json()) as Record<string, never>[];
  const { totalNodes, applications, pendingAsks = 0, totalContainers = 0 } = partition;
  const { total } = applications;
  const held = `${figure(pendingAsks + totalContainers)} asks, ${figure(total)} applications, ${figure(totalNodes)} nodes`;
  yield { what: `full of ${name}, with memorySize ${memoryMiB}`, measured: held };
  yield await fromCold('status', () => cli('status', / default +(ok|unhealthy) /), 3000);
  yield await fromCold('queues', () => cli('queues', /^root /m), 3000);
  yield await fromCold("the overview's reads", () => readOverview(url), 3000);
  const readNode = async () => assert((await fetch(`${url}/ws/v1/partition/default/node/node-0`)).ok);
  yield await fromCold('a read that loads the cluster', readNode, 30_000);
  yield { what: '  a resync, from cold', measured: `${figure(reloadMs)} ms` };
  for (const [each, { peakMiB, deaths, memoryMiB: most }] of Object.entries(functions)) {
    const measured = `${figure(peakMiB)} MiB, ${deaths} deaths`;
    yield {
      what: `  peak of ${each}`,
      measured,
      target: { value: deaths ? Infinity : peakMiB, most, text: `${most} MiB` },
    };
  }
  assert.deepEqual(driver.problems, []);
}

/** `--scale 0.25` gives the smallest size that can be deployed. */
export const atLimits: Record<string, Benchmark> = Object.fromEntries(
  Object.keys(fillings).map((name) => [
    `limits-${name}`,
    ({ scale }) => fill(name, Math.max(512, defaultMemoryMiB * scale)),
  ]),
);
