// Table operations of any size, over calls that may each do only part of their work.
import pMap, { pMapSkip } from 'p-map';
import { backOffMs } from '../back-off.ts';
import { inGroupsOf } from '../collections.ts';
import { checkFormat } from './format.ts';
import { type Clock, type Item, type Key, keysPerDeleteMax, keysPerGetMax, type Ports, type Range } from './ports.ts';

type TableAndSleep = Pick<Ports, 'table'> & { readonly clock: Pick<Clock, 'sleep'> };

const callsAtOnce = 16;
const fruitlessCallsMax = 8;

/** Waits for all before it throws: Lambda would freeze a call left running, and resume it in a later invocation. */
export async function allFinished<T>(work: readonly Promise<T>[]): Promise<T[]> {
  return (await Promise.allSettled(work)).map((result) => {
    if (result.status === 'rejected') throw result.reason;
    return result.value;
  });
}

/** Begins nothing more after a failure and, like `allFinished`, waits for what is under way before it throws. */
export async function inParallel<T, R>(values: readonly T[], act: (value: T) => Promise<R>): Promise<R[]> {
  const errors: unknown[] = [];
  async function attempt(value: T): Promise<R | typeof pMapSkip> {
    try {
      if (errors.length === 0) return await act(value);
    } catch (error) {
      errors.push(error);
    }
    return pMapSkip;
  }
  const results = await pMap(values, attempt, { concurrency: callsAtOnce });
  if (errors.length > 0) throw errors[0];
  return results;
}

async function untilProcessed(ports: TableAndSleep, keys: Key[], call: (keys: Key[]) => Promise<Key[]>): Promise<void> {
  let left = keys;
  for (let fruitless = 0; ; ) {
    const unprocessed = await call(left);
    if (unprocessed.length === 0) return;
    if (unprocessed.length === left.length && ++fruitless === fruitlessCallsMax) {
      throw new Error(`DynamoDB keeps leaving ${left.length} keys unprocessed`);
    }
    left = unprocessed;
    await ports.clock.sleep(backOffMs(fruitless, { firstMs: 10 }));
  }
}

/** In the order of `keys`, with undefined for a missing item. */
export async function getAll(
  ports: Ports,
  keys: readonly Key[],
  keysPerCall: number = keysPerGetMax,
): Promise<(Item | undefined)[]> {
  const found = new Map<string, Item>();
  await inParallel(inGroupsOf(keysPerCall, keys), (group) =>
    untilProcessed(ports, group, async (left) => {
      const { items, unprocessed } = await ports.table.get(left);
      for (const item of items) found.set(`${item.pk} ${item.sk}`, checkFormat(item));
      return unprocessed;
    }),
  );
  return keys.map(({ pk, sk }) => found.get(`${pk} ${sk}`));
}

export async function queryAll(ports: Ports, range: Range): Promise<Item[]> {
  const items: Item[] = [];
  let after: string | undefined;
  do {
    const page = await ports.table.query(range, after);
    for (const item of page.items) items.push(range.keysOnly ? item : checkFormat(item));
    after = page.next;
  } while (after !== undefined);
  return items;
}

export async function deleteAll(ports: TableAndSleep, keys: readonly Key[]): Promise<void> {
  await inParallel(inGroupsOf(keysPerDeleteMax, keys), (group) =>
    untilProcessed(ports, group, async (left) => (await ports.table.delete(left)).unprocessed),
  );
}
