import assert from 'node:assert/strict';
import type { Message } from './driver.ts';
import { Trial } from './trial.ts';

/** Posts one RM's requests to `fairlead dev`, checks the schedule, kills the stack, and checks that it goes on. */
export async function checkWorkload(messages: Message[]) {
  const { rmID } = messages[0].body as { rmID: string };
  const trial = await Trial.start(rmID);
  await trial.play(messages);
  const before = await trial.settle();

  await trial.killAndRestart();
  const after = await trial.settle();
  assert.deepEqual(after.placed, before.placed, 'placements changed in the restart');
  assert.deepEqual(after.waiting, before.waiting, 'the waiting asks changed in the restart');

  // Ending a task and asking for its like again must lead to a placement, of that ask or of one that waited.
  const [key = ''] = before.placed.keys();
  const ended = trial.ledger.asks.get(key);
  assert(ended, 'the workload placed nothing');
  const { applicationID, allocationKey, partition: partitionName } = ended;
  const resources = Object.fromEntries(Object.entries(ended.resource).map(([type, value]) => [type, { value }]));
  const again = {
    applicationID,
    partitionName,
    allocationKey: `${allocationKey}-again`,
    resourcePerAlloc: { resources },
  };
  const release = { applicationID, partitionName, allocationKey, terminationType: 'STOPPED_BY_RM' };
  const { placements } = trial.driver;
  await trial.play([
    { type: 'AllocationRequest', body: { rmID, allocations: [again], releases: { allocationsToRelease: [release] } } },
  ]);
  await trial.driver.until(() => trial.driver.placements > placements);
  await trial.settle();
  return { placed: before.placed.size, waiting: before.waiting.size, heldBack: before.heldBack };
}
