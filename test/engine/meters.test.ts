import fc from 'fast-check';
import { describe, expect, it, vi } from 'vitest';
import { Engine } from '../../lib/engine/engine.ts';
import { PackedRows } from '../../lib/engine/structures/packed-rows.ts';
import { SortedNames } from '../../lib/engine/structures/sorted-names.ts';
import { aCluster, by, keys } from './builder.ts';

it('keeps packed rows apart, whatever their names hold', () => {
  const names = ['', 'a', 'a"', 'a\n["a",', '\ud800', 'ā', ...keys('n1..10000')];
  const rows = new PackedRows();
  rows.addAll(names.map((name, index) => [name, index, 0.1 * index]));
  for (const name of names.filter((_, index) => index % 2 === 0)) rows.delete(name);
  const left = names.map((name, index) => (index % 2 ? [name, index, 0.1 * index] : undefined));
  expect(names.map((name) => rows.get(name))).toEqual(left);
  expect([...rows].sort((a, b) => a[1] - b[1])).toEqual(left.filter(Boolean));
  expect(rows.size).toBe(names.length / 2);
});

it('keeps names in order as runs of them come and go', () => {
  const run = fc.record({ adds: fc.boolean(), from: fc.nat(1500), count: fc.nat(1500) });
  const property = fc.property(fc.array(run), fc.nat(3000), fc.nat(700), (runs, after, limit) => {
    const truth = new Set(['2', '10']);
    const sorted = new SortedNames(['2', '10', '2']);
    for (const { adds, from, count } of runs) {
      for (const set of [truth, sorted]) for (let n = from; n < from + count; n++) set[adds ? 'add' : 'delete'](`${n}`);
    }
    const all = [...truth].sort();
    const isLate = (name) => name > `${after}`;
    expect(sorted.first(Infinity, () => true)).toEqual(all);
    expect(sorted.first(limit, isLate)).toEqual(all.filter(isLate).slice(0, limit));
  });
  fc.assert(property, { seed: 1, numRuns: 40 });
});

describe('the accounting of many users who have gone', () => {
  function aClusterAfterManyUsers() {
    const cluster = aCluster({ nodes: { n1: 10_000 }, partitions: ['other'] });
    const run = (users: string[]) => {
      const ids = users.map((user) => ({ applicationID: `${user}@${cluster.now}` }));
      cluster.send('ApplicationRequest', {
        new: ids.map((id, n) => ({ ...id, queueName: 'root.a', ...by(users[n]) })),
      });
      const allocations = ids.map((id, n) => ({ ...id, allocationKey: `k${n}`, resourcePerAlloc: { memory: 2 } }));
      cluster.send('AllocationRequest', { allocations });
      cluster.wait(3);
      cluster.send('ApplicationRequest', { remove: ids });
    };
    run(keys('u1..120'));
    run(keys('u121..220'));
    expect(cluster.engine.cluster.packedMeterCount).toBeGreaterThanOrEqual(120);
    return { cluster, run };
  }

  it('is all there, and goes on for one who comes back', () => {
    const { cluster, run } = aClusterAfterManyUsers();
    run(['u7']);
    const { users } = cluster.accounting();
    expect(Object.keys(users)).toHaveLength(220);
    expect([users.u7, users.u8]).toEqual([{ resourceSeconds: { memory: 12 } }, { resourceSeconds: { memory: 6 } }]);
  });

  it('gives a page without a look at the other names', () => {
    const { cluster, run } = aClusterAfterManyUsers();
    const { userMeters } = cluster.engine.cluster.partitions.get('default');
    expect(userMeters.firstNames(2, () => true)).toEqual(['u1', 'u10']);
    run(['u20a']);
    const [names, isLate] = [vi.spyOn(userMeters, 'names'), vi.fn((name) => name > 'u209')];
    expect(userMeters.firstNames(2, isLate)).toEqual(['u20a', 'u21']);
    expect(names).not.toHaveBeenCalled();
    expect(isLate.mock.calls.length).toBeLessThan(12);
  });

  it('is deleted by a replica that has packed it', () => {
    const { cluster } = aClusterAfterManyUsers();
    const replica = new Engine({ rmID: 'rm', eventTypes: [] });
    const parts = [...cluster.engine.snapshot()];
    for (const part of parts) replica.absorb(part);
    expect(replica.memoryCharged()).toBe(cluster.engine.memoryCharged());
    const deleted = parts.flatMap(({ meters = [] }) => meters.filter((meter) => meter[2] === 'user')).map(([n]) => n);
    const listed = () => replica.cluster.partitions.get('default').userMeters.firstNames(Infinity, () => true);
    expect(listed()).toHaveLength(220);
    replica.absorb({ clock: parts[0].clock, deleted });
    expect(listed()).toEqual([]);
    expect([replica.accounting('default', cluster.now).users, replica.audit()]).toEqual([{}, []]);
  });
});
