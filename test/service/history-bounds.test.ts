import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { limits } from '../../lib/protocol/limits.ts';
import { History } from '../../lib/service/history/history.ts';

const [minuteMs, hourMs, dayMs] = [60_000, 3_600_000, 86_400_000];
const start = Date.UTC(2030, 0, 1);

function aHistory() {
  const history = new History();
  const add = (time, note) => history.add({ sequence: history.sequence + 1, time, records: [], ...note });
  const use = (time, gpu, queue = 'root') => add(time, { usage: [['p', queue, { gpu }, {}]] });
  return { history, add, use, points: (queue = 'root') => history.usage('p').get(queue).points(start) };
}

const area = (points, end) =>
  points.reduce(
    (sum, { time, allocated }, at) => sum + (allocated.gpu ?? 0) * ((points[at + 1]?.time ?? end) - time),
    0,
  );

describe('usage over time', () => {
  it('keeps the area under it and its last value, however it is merged', () => {
    const gap = fc.oneof(...[5000, 10 * minuteMs, 6 * hourMs].map((max) => fc.integer({ min: 0, max })));
    const changes = fc.array(fc.tuple(gap, fc.nat(64)), { minLength: 1, maxLength: 100, size: 'max' });
    const property = fc.property(changes, (all) => {
      const { history, use, points } = aHistory();
      let time = start;
      const truth = all.map(([gapMs, gpu]) => {
        time += gapMs;
        use(time, gpu);
        return { time, allocated: { gpu } };
      });
      const end = time + minuteMs;
      const means = history.usage('p').get('root').means(start, end, hourMs);
      for (const kept of [points(), means])
        expect(Math.abs(area(kept, end) - area(truth, end)) / (end - start)).toBeLessThan(0.01);
      expect(points().at(-1).allocated.gpu ?? 0).toBe(all.at(-1)[1]);
    });
    fc.assert(property, { seed: 1, numRuns: 60 });
  });

  it('coarsens with age, and ends after 30 days', () => {
    const { use, points } = aHistory();
    const end = start + 35 * dayMs;
    for (let time = start; time <= end; time += 2 * minuteMs) use(time, 1 + ((time / minuteMs) % 7));
    const within = (from, to) => points().filter(({ time }) => time > end - from && time <= end - to).length;
    expect([within(hourMs, 0), within(25 * hourMs, hourMs), within(29 * dayMs, 28 * dayMs)]).toEqual([30, 288, 24]);
    expect(within(34 * dayMs, 30 * dayMs + 2 * hourMs)).toBe(0);
  });

  it('forgets queues that have gone as soon as they are a quarter over their bound', () => {
    const { history, add } = aHistory();
    add(start, {});
    const usage = Array.from({ length: 1.25 * limits.historyEmptyQueues + 1 }, (_, n) => ['p', `root.q${n}`, {}, {}]);
    add(start + 1, { usage });
    expect(history.usage('p').size).toBe(limits.historyEmptyQueues);
  });

  it('still knows a level that was set before the 30 days', () => {
    const { history, use } = aHistory();
    use(start, 8);
    use(start + 40 * dayMs, 1, 'root.other');
    const [point] = history
      .usage('p')
      .get('root')
      .points(start + 10 * dayMs);
    expect(point.allocated).toEqual({ gpu: 8 });
  });

  it('stays within its bound when asks keep naming new resource types', () => {
    const { add, points } = aHistory();
    for (let step = 0; step < 20; step++) {
      const pending = Object.fromEntries(Array.from({ length: 100 }, (_, index) => [`type-${step}-${index}`, 1]));
      add(start + step * minuteMs, { usage: [['p', 'root', { gpu: 1 + step }, pending]] });
    }
    const types = new Set(points().flatMap(({ pending }) => Object.keys(pending)));
    expect(types.size).toBeLessThanOrEqual(2 * limits.resourceTypesPerCluster);
    expect(points().map(({ allocated }) => allocated.gpu)).toEqual(Array.from({ length: 20 }, (_, step) => 1 + step));
    expect(Object.keys(points().at(-1).pending)).toHaveLength(100);
  });

  it('stays within its bound when many queues are busy', () => {
    const { history, add } = aHistory();
    const queues = Array.from({ length: 1000 }, (_, index) => `root.q${index}`);
    for (let step = 0; step < 300; step++) {
      add(start + step * 10_000, { usage: queues.map((queue) => ['p', queue, { gpu: 1 + (step % 5) }, {}]) });
    }
    const sizes = [...history.usage('p').values()].map((series) => series.points(start).length);
    expect(sizes.reduce((a, b) => a + b)).toBeLessThanOrEqual(1.25 * limits.historyUsagePoints);
    expect(Math.min(...sizes)).toBeGreaterThan(100);
  });
});

describe('the history', () => {
  const event = (objectID, eventChangeDetail) => ({
    type: 'QUEUE',
    objectID,
    eventChangeDetail,
    timestampNano: `${start}000000`,
  });

  it("lets root's max push no other event out", () => {
    const { history, add } = aHistory();
    add(start, { records: [event('root.a', 'QUEUE_APP')], partitions: [['p', 1]] });
    for (let index = 0; index < 60; index++) {
      const records = new Array(1000).fill(event('root', 'QUEUE_MAX'));
      add(start + index * minuteMs, { records, partitions: [['p', 1000]] });
    }
    expect(history.events(0).map(({ id }) => id)).toEqual([60_001, 45_001, 30_001, 15_001, 1]);
  });

  it('keeps the latest events, up to its bound', () => {
    const { history, add } = aHistory();
    for (let index = 0; index < 7; index++) add(start, { records: new Array(10_000).fill(event('root.a')) });
    expect([history.events(0).length, history.events(0)[0].id]).toEqual([limits.historyEvents, 70_000]);
  });

  it('says since when it has all waits, once it has had to drop some', () => {
    const { history, add } = aHistory();
    for (let day = 0; day < 3; day++) {
      add(start + day * dayMs, { waits: Array.from({ length: 45_000 }, (_, ms) => ['p', `root.q${day}`, ms, 1]) });
    }
    expect(history.waitsKeptSince).toBe(start);
    expect(history.waits('p', 0).get('root').count).toBe(limits.historyWaitCounts);
    expect(history.waits('p', start + 1).get('root').count).toBe(90_000);
  });

  it('counts equal waits together, so that a busy queue pushes no waits out', () => {
    const { history, add } = aHistory();
    const waits = Array.from({ length: 1000 }, (_, n) => [n % 2 ? 'p' : 'q', 'root.a', n % 10, 2]);
    for (let second = 0; second < 200; second++) add(start + second * 1000, { waits });
    expect(history.waitsKeptSince).toBeUndefined();
    expect(history.waits('p', 0).get('root')).toEqual({ count: 200_000, medianMs: 5, p90Ms: 9, longestMs: 9 });
    expect([...history.save()].join().length).toBeLessThan(10_000);
  });

  it('is the same after a snapshot', () => {
    const { history, add, use } = aHistory();
    use(start, 3);
    add(start + 1, { waits: [['p', 'root.a', 1500, 2]], preemptions: [['p', { rule: 'quota' }]] });
    add(start + 3 * hourMs, { records: [event('root', 'QUEUE_MAX')], waits: [['p', 'root.a', 0, 1]] });
    const restored = new History();
    for (const line of history.save()) restored.load(line);
    expect([...restored.save()]).toEqual([...history.save()]);
    expect(restored.waits('p', 0).get('root')).toEqual({ count: 3, medianMs: 1500, p90Ms: 1500, longestMs: 1500 });
    expect(restored.waits('p', start + hourMs).get('root').count).toBe(1);
    expect(restored.preemptions(0)).toEqual([{ id: 1, partition: 'p', rule: 'quota' }]);
  });
});
