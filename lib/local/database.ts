/// <reference path="./dynalite.d.ts" />
import { randomBytes } from 'node:crypto';
import type { RequestListener, Server } from 'node:http';
import { setTimeout } from 'node:timers/promises';
import dynalite from 'dynalite';
import stores, { type Store } from 'dynalite/db/index.js';
import { Level } from 'level';
import { AwsError } from './aws-error.ts';
import { accessKeyOf, type Operations } from './aws-protocol.ts';
import { reclaimDisk } from './disk-reclaimer.ts';
import { cacheExpressions } from './expression-cache.ts';
import { close, listen } from './listen.ts';
import {
  callTable,
  endQueriesAtPage,
  keepTableDescriptions,
  readWithoutThreadPool,
  skipAbsentIndexes,
  tableOperations,
} from './table-operations.ts';

export interface Database {
  readonly url: string;
  /** The only access key id that is answered. */
  readonly accessKeyId: string;
  /** For callers in this process, who need no key. */
  readonly operations: Operations;
  /** A table with the string keys `pk` and `sk`, unless it is there already. */
  createTable(name: string): Promise<void>;
  stop(): Promise<void>;
}

/** dynalite creates a table in two writes. Killed between them, the table could be neither used nor deleted. */
async function forgetUnfinishedTables(directory: string): Promise<void> {
  const level = new Level<string, { TableStatus: string }>(directory, { valueEncoding: 'json' });
  for await (const [key, table] of level.iterator({ gt: 'table~', lt: 'table\x7f' })) {
    if (table.TableStatus === 'CREATING') await level.del(key);
  }
  await level.close();
}

/** dynalite opens its LevelDB through `stores.create`, and has no other way to give it out. */
function openDynalite(directory: string): { server: Server; store: Store } {
  const { create } = stores;
  const options = { path: directory, createTableMs: 0 };
  const store = create(options);
  stores.create = () => store;
  try {
    return { server: dynalite(options), store };
  } finally {
    stores.create = create;
  }
}

/** DynamoDB, played by dynalite. The caller must hold a lock on the directory: dynalite reports a clash by crashing. */
export async function startDatabase(directory: string): Promise<Database> {
  await forgetUnfinishedTables(directory);
  const accessKeyId = `LOCAL${randomBytes(16).toString('hex')}`;
  const { server, store } = openDynalite(directory);
  await store.db.open();
  readWithoutThreadPool(store);
  keepTableDescriptions(store);
  endQueriesAtPage(store);
  skipAbsentIndexes();
  cacheExpressions();
  const stopReclaiming = reclaimDisk(store.db);
  const [serve] = server.listeners('request') as RequestListener[];
  server.removeAllListeners('request').on('request', (request, response) => {
    // The tables hold jobs' commands, and dynalite would answer any local user and any web page.
    if (accessKeyOf(request.headers.authorization) !== accessKeyId) return void response.writeHead(403).end();
    serve?.(request, response);
    // dynalite throws when a caller goes away in mid-request, which would end the process.
    request.removeAllListeners('error');
  });
  const url = await listen(server, 0);

  const call = (name: string, input: object) => callTable(store, name, input);

  return {
    url,
    accessKeyId,
    operations: tableOperations(store),
    async createTable(name) {
      await call('CreateTable', {
        TableName: name,
        BillingMode: 'PAY_PER_REQUEST',
        AttributeDefinitions: ['pk', 'sk'].map((key) => ({ AttributeName: key, AttributeType: 'S' })),
        KeySchema: [
          { AttributeName: 'pk', KeyType: 'HASH' },
          { AttributeName: 'sk', KeyType: 'RANGE' },
        ],
      }).catch((error) => {
        if (!(error instanceof AwsError && error.code === 'ResourceInUseException')) throw error;
      });
      while (JSON.stringify(await call('DescribeTable', { TableName: name })).includes('"CREATING"'))
        await setTimeout(2);
    },
    async stop() {
      await stopReclaiming();
      await close(server);
    },
  };
}
