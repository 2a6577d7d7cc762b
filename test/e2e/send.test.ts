import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { buildIfStale } from '../../scripts/build.mjs';
import { applications, asks, nodes, register } from '../bench/workloads.ts';
import { runCli } from '../support/cli.ts';
import { startDev } from '../support/dev.ts';
import { eventually } from '../support/eventually.ts';
import { takeMessages } from '../support/sqs.ts';
import { tempDir } from '../support/temp.ts';

await buildIfStale(['cli', 'dashboard', 'functions']);
const dev = await startDev({ built: true });
const scenario = [
  ...register([{ name: 'a' }]),
  ...nodes(1, () => ({ vcore: 1000 })),
  ...applications(2, (app) => (app === 0 ? 'root.a' : 'root.missing')),
  ...asks({ count: 2, owners: 1 }, () => ({ vcore: 1000 })),
];

/** Sends the lines under a cluster name of their own. */
function send(rmID: string, lines: (object | string)[], ...args: string[]) {
  const cwd = tempDir();
  const text = lines.map((line) => (typeof line === 'string' ? line : JSON.stringify(line))).join('\r\n');
  writeFileSync(join(cwd, 'steps.jsonl'), `\ufeff${text.replaceAll('rm-1', rmID)}`);
  return runCli(['send', '--data', dev.dataDir, ...args, 'steps.jsonl'], { built: true, cwd });
}

it('tells people the replies and what became of the asks', async () => {
  const { status, stdout } = await send('people', scenario);
  expect(status).toBe(0);
  expect(stdout).toContain('line 2: NodeRequest\n  NodeResponse: accepted node-0\n');
  expect(stdout).toMatch(/rejected app-1: \w/);
  await eventually(async () =>
    expect(await dev.get('/rm/people/ws/v1/partitions')).toMatchObject([{ totalContainers: 1 }]),
  );
  const { stdout: later } = await send(
    'people',
    asks({ from: 2, count: 1, owners: 1 }, () => ({ vcore: 1000 })),
  );
  expect(later).toMatch(/app-0 in root.a\n {2}placed ask-0 on node-0\n {2}2 asks waiting: \w/);
});

it("prints JSON for each line, and leaves the replies in the RM's queue", async () => {
  const steps = [
    ...scenario,
    { wait: 3600 },
    { type: 'NodeRequest', body: { rmID: 'rm-1', nodes: 7 } },
    { get: '/ws/v1/partitions' },
  ];
  const { status, stdout, stderr } = await send('scripts', steps, '--json');
  expect([status, stderr]).toEqual([0, expect.stringContaining('line 5: skipped a wait')]);
  expect(
    stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line)),
  ).toMatchObject([
    { file: 'steps.jsonl', line: 1, replies: [{ type: 'RegisterResourceManagerResponse', body: { accepted: true } }] },
    { line: 2, replies: [{ body: { accepted: [{ nodeID: 'node-0' }] } }] },
    { line: 3 },
    { line: 4 },
    { line: 6, replies: [{ type: 'ErrorResponse', body: { reason: expect.stringContaining('nodes') } }] },
    { line: 7, status: 200, body: [{ clusterId: 'scripts', totalNodes: 1 }] },
  ]);
  const [first] = await takeMessages(dev.sqs, dev.queueUrl('fairlead-replies-scripts.fifo'), 20);
  expect(JSON.parse(first.Body ?? '')).toMatchObject({ stream: 'infra', sequence: 1 });
});

it('sends nothing of a file with a broken line', async () => {
  expect(await send('broken', [...scenario, '{"type":'])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('steps.jsonl:5: not JSON'),
  });
  expect(await send('broken', [''])).toMatchObject({ status: 1, stderr: expect.stringContaining('is empty') });
  expect(await dev.get('/ws/v1/resource-managers')).not.toContain('broken');
});

it('copes with names that no URL can hold', async () => {
  const allocations = [{ allocationKey: 'k', applicationID: '\ud800', resourcePerAlloc: { vcore: 1 } }];
  const ask = { type: 'AllocationRequest', body: { rmID: 'rm-1', allocations } };
  const { status, stdout } = await send('odd', [scenario[0], ask, { ...ask, id: '..' }]);
  expect([status, stdout]).toEqual([
    0,
    expect.stringMatching(/rejected k: .*\nline 3: not sent\n {2}ErrorResponse: id: /),
  ]);
});

it('says so when no scheduler is running', async () => {
  expect(await send('none', scenario, '--data', tempDir())).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('no scheduler is running'),
  });
});
