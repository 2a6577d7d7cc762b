/// <reference path="./dynalite.d.ts" />
// dynalite's own checks and actions, called without its HTTP server.
import { createRequire } from 'node:module';
import { Readable } from 'node:stream';
import stores, { type Store } from 'dynalite/db/index.js';
import validations from 'dynalite/validations/index.js';
import { AwsError } from './aws-error.ts';
import type { Operations } from './aws-protocol.ts';
import { targetPrefixes } from './service-calls.ts';

type Action = (store: Store, input: object, done: (error: unknown, output: object) => void) => void;

const names = ['GetItem', 'BatchGetItem', 'Query', 'PutItem', 'UpdateItem', 'DeleteItem', 'BatchWriteItem'];

const pageBytes = 2 ** 20;
const { updateIndexes } = stores;
const load = createRequire(import.meta.url);

function toAwsError(error: unknown): unknown {
  const { body } = error as { body?: { __type: string; message?: string } };
  return body ? new AwsError(body.__type.replace(/.*#/, ''), body.message ?? '') : error;
}

function operationOf(store: Store, name: string): (input: unknown) => Promise<object> {
  const file = `${validations.toLowerFirst(name)}.js`;
  const act: Action = load(`dynalite/actions/${file}`);
  const { types, custom } = load(`dynalite/validations/${file}`);
  return (input) =>
    new Promise<object>((resolve, reject) => {
      // The SDK's types have already checked the shape of a call, so only its values are checked here.
      validations.checkValidations(input as object, types, custom, store);
      act(store, input as object, (error, output) => (error ? reject(error) : resolve(output)));
    }).catch((error) => Promise.reject(toAwsError(error)));
}

/** dynalite sends each read through Node's thread pool, and the trip takes far longer than the read. */
export function readWithoutThreadPool(store: Store): void {
  store.db.get = (key, done) => {
    let value: unknown;
    try {
      value = store.db.getSync(key);
    } catch (error) {
      return done(error);
    }
    done(null, value);
  };
}

/** No table is changed or deleted here once it is active, so its description need be read only once. */
export function keepTableDescriptions(store: Store): void {
  const { getTable } = store;
  const active = new Map<string, object>();
  store.getTable = (name, ...rest) => {
    const done = rest.pop() as (error: unknown, table?: object) => void;
    if (active.has(name)) return done(null, active.get(name));
    getTable(name, ...rest, (error: unknown, table?: { TableStatus: string }) => {
      if (table?.TableStatus === 'ACTIVE') active.set(name, table);
      done(error, table);
    });
  };
}

/** dynalite takes as long to find that a table has no indexes to update as it does to update the item. */
export function skipAbsentIndexes(): void {
  stores.updateIndexes = (store, table, old, item, done) =>
    table.GlobalSecondaryIndexes || table.LocalSecondaryIndexes ? updateIndexes(store, table, old, item, done) : done();
}

async function* firstPageOf(items: AsyncIterable<object>): AsyncIterable<object> {
  let bytes = 0;
  for await (const item of items) {
    yield item;
    // As dynalite measures a page.
    bytes += stores.itemSize(item, true, true, 'sk');
    if (bytes >= pageBytes) return;
  }
}

/**
 * For each page of a query dynalite reads all the rest of the range. It also never closes the iterator, which then keeps
 * the files and the write buffer of its moment for ever.
 */
export function endQueriesAtPage(store: Store): void {
  store.db.createValueStream = (range) => Readable.from(firstPageOf(store.db.values(range)));
}

export function callTable(store: Store, name: string, input: object): Promise<object> {
  return operationOf(store, name)(input);
}

export function tableOperations(store: Store): Operations {
  return new Map(names.map((name) => [`${targetPrefixes.DYNAMODB}.${name}`, operationOf(store, name)]));
}
