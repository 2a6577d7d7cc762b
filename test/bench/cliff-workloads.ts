// Workloads chosen to defeat the engine's shortcuts. `size` multiplies nodes, work and rounds of churn alike.
import assert from 'node:assert/strict';
import { eachUser, inLeaf, leaf, machine, oneAskApplications, preemptive, scatter, task } from './cliff-parts.ts';
import { Rig } from './rig.ts';
import { times } from './workloads.ts';

/** A full cluster with a queue `owed` that is guaranteed all of it, and whose asks are old enough to preempt. */
function contested(size: number, borrower: object, ask: (index: number) => object) {
  const rig = new Rig([
    { name: 'borrower', ...borrower },
    { name: 'owed', resources: { guaranteed: { cores: 32_000 * 5000 * size } } },
  ]);
  rig.nodes(5000 * size, () => machine());
  rig.applications(2, (i) => ({ queueName: i ? 'root.owed' : 'root.borrower' }));
  rig.asks(40_000 * size, () => ({ resourcePerAlloc: task, ...preemptive }));
  rig.cycle();
  rig.asks(10_000 * size, (i) => ({ applicationID: 'app-1', ...preemptive, ...ask(i) }));
  for (let round = 0; round < 4; round++) {
    rig.cycle(16);
    rig.release(rig.evicted.splice(0), 'PREEMPTED_BY_SCHEDULER');
  }
  return rig;
}

function backlogged(size: number, queues: object[] = leaf) {
  const rig = new Rig(queues);
  rig.nodes(2000 * size, () => machine());
  rig.applications(1000 * size, inLeaf);
  rig.asks(100_000 * size, (i) => ({ applicationID: `app-${i % (1000 * size)}`, resourcePerAlloc: task }));
  rig.cycle();
  return rig;
}

/** One user's one-ask applications, held back by a limit. */
function heldBack(size: number, rig: Rig, ask: (index: number) => object = () => ({})) {
  rig.nodes(200, () => machine());
  oneAskApplications(rig, 50_000 * size, ask);
  rig.churn(200 * size);
  return rig;
}

export const cliffWorkloads: Record<string, (size: number) => Rig> = {
  'every ask a different size'(size) {
    const rig = new Rig(leaf);
    rig.nodes(5000 * size, () => machine());
    rig.applications(100, inLeaf);
    rig.asks(100_000 * size, (i) => ({
      applicationID: `app-${i % 100}`,
      resourcePerAlloc: { cores: 500 + scatter(i, 4000), ram: 1000 + scatter(7 * i, 20_000) },
    }));
    rig.churn(200 * size);
    return rig;
  },

  '10,000 sibling queues'(size) {
    const queues = 10_000 * size;
    const rig = new Rig(times(queues, (i) => ({ name: `q${i}`, resources: { guaranteed: { cores: 1000 + i } } })));
    rig.nodes(5000 * size, () => machine());
    rig.applications(queues, (i) => ({ queueName: `root.q${i}` }));
    rig.asks(100_000 * size, (i) => ({ applicationID: `app-${i % queues}`, resourcePerAlloc: task }));
    rig.churn(200 * size);
    return rig;
  },

  '50,000 one-ask applications under fair'(size) {
    const rig = new Rig([{ name: 'a', properties: { 'application.sort.policy': 'fair' } }]);
    rig.nodes(2000 * size, () => machine());
    rig.applications(50_000 * size, inLeaf);
    rig.asks(50_000 * size, (i) => ({ applicationID: `app-${i}`, resourcePerAlloc: task }));
    rig.churn(200 * size);
    return rig;
  },

  '5,000 users with limits'(size) {
    const users = 5000 * size;
    const limits = [{ limit: 'each', users: ['*'], maxresources: { cores: 20_000 }, maxapplications: 1 }];
    const rig = new Rig([{ name: 'a', limits }]);
    rig.nodes(5000 * size, () => machine());
    rig.applications(2 * users, (i) => ({ queueName: 'root.a', ugi: { user: `user${i % users}` } }));
    rig.asks(100_000 * size, (i) => ({ applicationID: `app-${i % (2 * users)}`, resourcePerAlloc: task }));
    rig.churn(200 * size);
    return rig;
  },

  '50,000 applications behind maxapplications': (size) =>
    heldBack(size, new Rig([{ name: 'a', maxapplications: 100 }])),

  "50,000 applications behind their queue's max": (size) =>
    heldBack(size, new Rig([{ name: 'a', resources: { max: { cores: 400_000 } } }])),

  "50,000 applications behind their user's maxapplications": (size) =>
    heldBack(size, new Rig(eachUser({ maxapplications: 100 }))),

  "50,000 applications of three sizes behind their user's maxresources": (size) =>
    heldBack(size, new Rig(eachUser({ maxresources: { cores: 402_000 } })), (i) => ({
      resourcePerAlloc: { ...task, cores: i % 1000 === 999 ? 1000 : 4000 << (i % 2) },
    })),

  '50,000 applications behind a limit that thirty other users have met'(size) {
    const rig = new Rig(eachUser({ maxapplications: 20 }));
    rig.nodes(200, (i) => machine({ nodeID: `early-${i}` }));
    rig.applications(1200, (i) => ({ applicationID: `${i}`, queueName: 'root.a', ugi: { user: `user${i % 30}` } }));
    rig.asks(1200, (i) => ({ applicationID: `${i}`, resourcePerAlloc: task }));
    // Each user's first application runs on.
    for (rig.cycle(); rig.running.length > 0; rig.cycle(1)) {
      rig.release(rig.running.splice(0).filter(({ applicationID }) => Number(applicationID) >= 30));
    }
    return heldBack(size, rig);
  },

  '50,000 applications under a max that leaves room to grow'(size) {
    const rig = new Rig([{ name: 'a', resources: { max: { cores: 48_000_000 * size } } }]);
    rig.nodes(1000 * size, () => machine());
    oneAskApplications(rig, 50_000 * size);
    rig.churn(200 * size);
    return rig;
  },

  '10,000 queues at their max'(size) {
    const queues = 10_000 * size;
    const rig = new Rig(times(queues, (i) => ({ name: `q${i}`, resources: { max: { cores: 8000 } } })));
    rig.nodes(5000 * size, () => machine());
    rig.applications(queues, (i) => ({ queueName: `root.q${i}` }));
    rig.asks(5 * queues, (i) => ({ applicationID: `app-${i % queues}`, resourcePerAlloc: task }));
    rig.churn(200 * size);
    return rig;
  },

  'cores and memory running out in opposite order'(size) {
    const count = 5000 * size;
    const rig = new Rig(leaf, { nodesortpolicy: { type: 'binpacking' } });
    rig.nodes(count, (i) => ({
      schedulableResource: i % 2 ? { cores: 64_000, ram: 16_000 } : { cores: 16_000, ram: 64_000 },
    }));
    rig.applications(100, inLeaf);
    rig.asks(100_000 * size, (i) => ({
      applicationID: `app-${i % 100}`,
      resourcePerAlloc: { cores: 1000 + scatter(i, 1000), ram: 1000 + scatter(3 * i, 1000) },
    }));
    rig.churn(200 * size);
    return rig;
  },

  '10,000 preemptors and nothing to evict'(size) {
    const safe = { properties: { 'preemption.policy': 'disabled' } };
    const rig = contested(size, safe, (i) => ({ resourcePerAlloc: { cores: 1000 + i, ram: 1000 } }));
    assert.equal(rig.evictions, 0);
    return rig;
  },

  '10,000 preemptors that no eviction would help'(size) {
    const rig = contested(size, {}, (i) => ({ resourcePerAlloc: { cores: 1000 + i, gpu: 1 } }));
    assert.equal(rig.evictions, 0);
    return rig;
  },

  '10,000 preemptors that each evict two'(size) {
    const rig = contested(size, {}, () => ({ resourcePerAlloc: { cores: 8000, ram: 8000 } }));
    assert.equal(rig.evictions, 20_000 * size);
    return rig;
  },

  'selectors that match few nodes'(size) {
    const count = 5000 * size;
    const rig = new Rig(leaf);
    rig.nodes(count, (i) =>
      machine({ attributes: { host: `h${i}`, rack: `r${i >> 3}`, ...(i % 500 === 0 && { rare: 'yes' }) } }),
    );
    rig.applications(100, inLeaf);
    const selectors = [
      (i: number) => `host=h${i % (count / 2)}`,
      (i: number) => `rack=r${i % (count / 16)}`,
      () => 'rare',
    ];
    rig.asks(100_000 * size, (i) => ({
      applicationID: `app-${i % 100}`,
      resourcePerAlloc: task,
      allocationTags: { 'fairlead/selector': selectors[i % 3](scatter(i, 1_000_000)) },
    }));
    rig.churn(200 * size);
    return rig;
  },

  '50,000 applications waiting for the same few nodes'(size) {
    const rig = new Rig(leaf);
    rig.nodes(2000 * size, (i) => machine({ attributes: { pool: `p${i % 10}` } }));
    rig.applications(50_000 * size, inLeaf);
    rig.asks(50_000 * size, (i) => ({
      applicationID: `app-${i}`,
      resourcePerAlloc: task,
      allocationTags: { 'fairlead/selector': `pool=p${i % 3}` },
    }));
    rig.churn(200 * size);
    return rig;
  },

  'a daemon waiting on every node'(size) {
    const count = 5000 * size;
    const rig = new Rig(leaf);
    rig.nodes(count, () => machine());
    rig.applications(2, inLeaf);
    rig.asks(8 * count, () => ({ resourcePerAlloc: task, priority: 1 }));
    rig.cycle();
    rig.asks(count, (i) => ({
      applicationID: 'app-1',
      resourcePerAlloc: task,
      allocationTags: { 'yunikorn.apache.org/requiredNode': `node-${i}` },
    }));
    rig.churn(200 * size);
    return rig;
  },

  'a full quota behind every reservation'(size) {
    const count = 5000 * size;
    const rig = new Rig([{ name: 'a' }, { name: 'b' }]);
    rig.nodes(count, () => machine());
    rig.applications(2, (i) => ({ queueName: i ? 'root.b' : 'root.a' }));
    rig.asks(4 * count, () => ({ resourcePerAlloc: task }));
    rig.cycle();
    rig.asks(count, (i) => ({ applicationID: 'app-1', resourcePerAlloc: { cores: 18_000, ram: 1000 + i } }));
    rig.cycle(3);
    rig.cycle(3);
    rig.reload([{ name: 'a' }, { name: 'b', resources: { max: { cores: 1000 } } }]);
    rig.churn(200 * size, 50);
    return rig;
  },

  'reloads under a backlog of 100,000'(size) {
    const rig = backlogged(size);
    for (let round = 1; round <= 20; round++) {
      const policy = round % 2 ? 'fair' : 'fifo';
      rig.reload([
        { name: 'a', resources: { max: { cores: 1e9 + round } }, properties: { 'application.sort.policy': policy } },
      ]);
      rig.cycle(1);
    }
    return rig;
  },

  'lost nodes under a backlog of 100,000'(size) {
    const rig = backlogged(size);
    for (let round = 0; round < 200 * size; round++) {
      rig.nodes(2, (i) =>
        i ? machine({ nodeID: `new-${round}` }) : { nodeID: `node-${round}`, action: 'DECOMISSION' },
      );
      rig.cycle(1);
    }
    return rig;
  },
};
