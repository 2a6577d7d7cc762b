import { describe, expect, it, vi } from 'vitest';
import { bundledSimulation } from './bundle.ts';
import { faults } from './weather.ts';

// These tests are all computation, so a loaded machine slows them in proportion.
vi.setConfig({ testTimeout: 600_000 });

const simulate = await bundledSimulation();

describe('under faults', () => {
  it('keeps every promise, through every kind of fault and workload', async () => {
    const totals: Record<string, number> = {};
    for (let seed = 0; seed < 100; seed++) {
      for (const [name, count] of Object.entries(await simulate(seed))) totals[name] = (totals[name] ?? 0) + count;
    }
    expect(faults.filter((fault) => !totals[fault])).toEqual([]);
    expect(Object.keys(totals).filter((name) => totals[name] === 0)).toEqual([]);
  });

  it.each([241, 907, 52_853, 53_676])(
    'comes to rest although fair share moves between slices (seed %d)',
    async (seed) => {
      await expect(simulate(seed)).resolves.toBeDefined();
    },
  );

  it('settles everything behind three requests that each kill the cycle', async () => {
    expect(await simulate(39_437)).toMatchObject({ requestsThatKilled: 3 });
  });

  it('runs the same way whenever it is given the same seed', async () => {
    expect(await simulate(12)).toEqual(await simulate(12));
  });
});
