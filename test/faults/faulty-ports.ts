import type { Key, Ports } from '../../lib/store/ports.ts';
import type { Cloud, Instance } from './cloud.ts';

const injected = (message: string) => ({ name: 'InjectedFault', message });

/** The ports as one function instance meets them: slow, interleaved with all others, and failing in every way. */
export function faultyPorts(cloud: Cloud, instance: Instance): Ports {
  const { timeline, random, weather, table } = cloud;

  function later<T>(delayMs: number, act: (resolve: (value: T) => void, reject: (error: unknown) => void) => void) {
    return new Promise<T>((resolve, reject) => {
      if (instance.dead) return;
      timeline.after(delayMs, () => {
        cloud.running = instance;
        if (!instance.dead) act(resolve, reject);
      });
    });
  }

  function call<T>(kind: string, effect: () => Promise<T>, down = false): Promise<T> {
    const perform = () => {
      cloud.calls.push(kind);
      const result = effect();
      result.catch((error) => cloud.problems.push(`AWS would refuse a ${kind}: ${error.message}`));
      return result;
    };
    const latencyMs = instance.lagMs + (random.chance(0.1) ? random.between(10, 80) : random.between(1, 8));
    return later<T>(latencyMs + (weather.strikes('freeze') ? random.between(5000, 40_000) : 0), (resolve, reject) => {
      if (weather.strikes('crashBefore')) return cloud.kill(instance);
      if (down || weather.strikes('throttle')) return reject(injected(`${kind} is unavailable`));
      if (weather.strikes('lateEffect')) {
        timeline.after(random.between(20, 15_000), perform);
        return reject(injected(`${kind} timed out`));
      }
      const result = perform();
      if (weather.strikes('crashAfter')) return cloud.kill(instance);
      if (weather.strikes('falseFailure')) return reject(injected(`${kind} lost its answer`));
      result.then(resolve, reject);
    });
  }

  function someOf(keys: readonly Key[]) {
    const count = weather.strikes('unprocessedKeys') ? random.between(1, keys.length) : keys.length;
    return [keys.slice(keys.length - count), keys.slice(0, keys.length - count)];
  }

  return {
    table: {
      async get(keys) {
        const [served, unprocessed] = someOf(keys);
        const cut = served.length > 1 && weather.strikes('tornRead') ? random.between(1, served.length - 1) : 0;
        const parts = cut ? [served.slice(0, cut), served.slice(cut)] : [served];
        const results = await Promise.all(parts.map((part) => call('get', () => table.get(part))));
        return { items: results.flatMap(({ items }) => items).reverse(), unprocessed };
      },
      async query(range, after) {
        const page = await call('query', () => table.query(range, after));
        if (page.items.length === 0 || !weather.strikes('shortPage')) return page;
        const items = page.items.slice(0, random.between(1, page.items.length));
        return { items, next: items.at(-1)?.sk };
      },
      put: (item) => call('put', () => table.put(item)),
      async update(key, set, when) {
        if (weather.strikes('ownRetry')) await call('update', () => table.update(key, set, when));
        return call('update', () => table.update(key, set, when));
      },
      async delete(keys) {
        const [served, unprocessed] = someOf(keys);
        await call('delete', () => table.delete(served));
        return { unprocessed };
      },
    },
    sqs: {
      send(queueUrl, message) {
        const effect = () => {
          cloud.onSend(queueUrl, message);
          return cloud.sqs.send(queueUrl, message);
        };
        return call('send', effect, cloud.isDown(queueUrl));
      },
    },
    bus: {
      async put(events) {
        const failed = events.filter(() => weather.strikes('failedBusEntry'));
        const taken = events.filter((event) => !failed.includes(event));
        const put = async () => (taken.length > 0 ? (await cloud.bus.put(taken)).failed : []);
        const refused = await call('putEvents', put, cloud.isDown('bus'));
        return { failed: [...refused, ...failed.map((event) => ({ event, code: 'InternalFailure' }))] };
      },
    },
    clock: {
      now: () => timeline.now + instance.skewMs,
      sleep: (ms) => later<void>(ms, (resolve) => resolve()),
    },
    newId: () => cloud.newId(),
  };
}
