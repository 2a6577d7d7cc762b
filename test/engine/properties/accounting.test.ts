import assert from 'node:assert/strict';
import { describe, it } from 'vitest';
import type { Accounting } from '../../../lib/protocol/events.ts';
import { pathsAbove } from './quotas.ts';
import { Run } from './run.ts';
import { forSeeds } from './seeds.ts';
import { type Size, scaled, sum } from './sizes.ts';

/** Quantity times milliseconds, by queue path and by user. */
class Bill {
  readonly #lines = new Map<string, Size>();

  charge(queue: string, user: string, size: Size, milliseconds: number) {
    if (milliseconds === 0) return;
    for (const name of [...pathsAbove(queue), user]) {
      this.#lines.set(name, sum([this.#lines.get(name) ?? {}, scaled(size, milliseconds)]));
    }
  }

  assertEquals({ queues, users }: Accounting) {
    const inSeconds = (size: Size) => Object.fromEntries(Object.entries(size).map(([type, n]) => [type, n / 1000]));
    const reported = Object.entries({ ...queues, ...users }).filter(
      ([, line]) => Object.keys(line.resourceSeconds).length,
    );
    assert.deepEqual(
      Object.fromEntries(reported.map(([name, line]) => [name, line.resourceSeconds])),
      Object.fromEntries([...this.#lines].map(([name, size]) => [name, inSeconds(size)])),
    );
  }
}

describe('resource-seconds', () => {
  it('equal the sum over finished and running allocations', () => {
    const endings = ['STOPPED_BY_RM', 'PREEMPTED_BY_SCHEDULER', 'PLACEHOLDER_REPLACED', 'TIMEOUT'];
    forSeeds(10, [...endings, 'running'], (dice, meet) => {
      const run = new Run(dice, { resizes: false, reregistration: false });
      const bill = new Bill();
      run.play({
        heard({ finished }) {
          for (const { queue, user, resource, start, end, terminationType } of finished.map((f) => f.allocation)) {
            bill.charge(queue, user, resource, end - start);
            meet(terminationType);
          }
        },
      });
      for (const { app, size, placedAt = 0 } of run.view.placed) {
        bill.charge(app.item.queueName, app.item.user, size, run.now - placedAt);
        meet('running');
      }
      bill.assertEquals(run.engine.accounting('default', run.now));
    });
  });

  it('follow what runs from moment to moment, through resizes', () => {
    forSeeds(5, ['resized while running'], (dice, meet) => {
      const run = new Run(dice, { resizes: true, reregistration: false });
      const bill = new Bill();
      run.play({
        waits(milliseconds) {
          for (const { app, size, item } of run.view.placed) {
            bill.charge(app.item.queueName, app.item.user, size, milliseconds);
            if (size !== item.resource) meet('resized while running');
          }
        },
        rested: () => bill.assertEquals(run.engine.accounting('default', run.now)),
      });
    });
  });
});
