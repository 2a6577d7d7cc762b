import { describe, expect, it } from 'vitest';
import { buildIfStale } from '../../scripts/build.mjs';
import { applications, asks, nodes, register } from '../bench/workloads.ts';
import { Ledger } from './ledger.ts';
import { checkWorkload } from './schedule.ts';
import { killUnderLoad } from './trial.ts';

await buildIfStale(['cli', 'dashboard', 'functions']);

describe.concurrent('after kill -9', () => {
  it('the state is the same, and scheduling goes on', async () => {
    const result = await checkWorkload([
      ...register([{ name: 'a' }, { name: 'capped', resources: { max: { gpu: 10 } } }]),
      ...nodes(60, () => ({ vcore: 10_000, gpu: 1 })),
      ...applications(2, (app) => (app === 0 ? 'root.a' : 'root.capped')),
      ...asks({ count: 1400, owners: 2 }, (ask) => (ask % 2 === 0 ? { vcore: 1000 } : { gpu: 1 })),
    ]);
    expect(result).toMatchObject({ placed: 610, waiting: 790 });
  });

  it('nothing acknowledged under load is lost or doubled', { timeout: 300_000 }, async () => {
    expect((await killUnderLoad(3)).placements).toBeGreaterThan(40);
  });
});

it('the ledger notices a second placement and an overfilled node', () => {
  const ledger = new Ledger();
  for (const line of [...nodes(2, () => ({ vcore: 1 })), ...asks({ count: 2, owners: 1 }, () => ({ vcore: 1 }))])
    ledger.sent(line);
  for (const [allocationKey, nodeID] of [
    ['ask-0', 'node-0'],
    ['ask-0', 'node-1'],
    ['ask-1', 'node-0'],
  ]) {
    const resourcePerAlloc = { resources: { vcore: { value: '1' } } };
    ledger.heard({
      type: 'AllocationResponse',
      body: { new: [{ applicationID: 'app-0', allocationKey, nodeID, resourcePerAlloc }] },
    });
  }
  expect(ledger.problems).toEqual(['app-0/ask-0 was placed twice', 'app-0/ask-1 overfills the vcore of node-0']);
});
