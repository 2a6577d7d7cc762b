import { setTimeout as sleep } from 'node:timers/promises';
import { type Command, InvalidArgumentError } from 'commander';
import type { EventBatchBody } from '../../api/bodies.ts';
import { counted } from '../../counted.ts';
import type { EventRecord } from '../../protocol/events.ts';
import { fromWireResource } from '../../protocol/wire.ts';
import { addClusterOptions, addExamples, type ClusterOptions, type ClusterReader, openCluster } from '../cluster.ts';
import { Refusal } from '../errors.ts';
import { formatAmounts, harmless } from '../table.ts';

interface Options extends ClusterOptions {
  readonly follow?: boolean;
  readonly last: number;
}

interface Place {
  readonly instance: string;
  readonly nextId: number;
}

const batchSize = 1000;
const pollMs = 1000;
const failuresMax = 30;

export function define(command: Command): void {
  command
    .description('Print recent events, one a line.')
    .option('-f, --follow', 'keep printing new events')
    .option('-n, --last <count>', 'how many past events to start with', readCount, 50);
  addExamples(addClusterOptions(command), 'events --last 200', 'events --follow --json --stack Fairlead').action(run);
}

function readCount(text: string): number {
  if (!/^\d{1,9}$/.test(text)) throw new InvalidArgumentError('Give a whole number.');
  return Number(text);
}

async function run(options: Options): Promise<void> {
  const cluster = await openCluster(options);
  const { InstanceUUID, LowestID, HighestID, EventRecords } = await readBatch(cluster, 0, 1);
  // Before the first event both ids are 0, as they are after it.
  const endId = HighestID === 0 && !EventRecords ? LowestID : HighestID + 1;
  const start = { instance: InstanceUUID, nextId: Math.max(LowestID, endId - options.last) };
  let place = await printFrom(cluster, start, options);
  for (let failures = 0; options.follow; ) {
    await sleep(pollMs);
    try {
      place = await printFrom(cluster, place, options);
      failures = 0;
    } catch (error) {
      failures += 1;
      if (!(error instanceof Refusal) || failures === failuresMax) throw error;
      if (failures === 1) console.error(`fairlead: ${error.message}; trying again`);
    }
  }
}

/** Prints one batch, and the later ones that the window already holds. */
async function printFrom(cluster: ClusterReader, place: Place, options: Options): Promise<Place> {
  const { InstanceUUID, LowestID, HighestID, EventRecords } = await readBatch(cluster, place.nextId, batchSize);
  if (InstanceUUID !== place.instance || place.nextId < LowestID) {
    const missed = `${counted(LowestID - place.nextId, 'event')} left the window unread; EventBridge has them all`;
    console.error(`fairlead: ${InstanceUUID === place.instance ? missed : 'the scheduler has a new table'}`);
    return printFrom(cluster, { instance: InstanceUUID, nextId: LowestID }, options);
  }
  const records = EventRecords ?? [];
  for (const record of records) console.log(options.json ? JSON.stringify(record) : describe(record));
  const next = { ...place, nextId: place.nextId + records.length };
  if (records.length === 0 || next.nextId > HighestID) return next;
  // Following on from what was printed, even if the next read fails, keeps a retry from printing it twice.
  return printFrom(cluster, next, options).catch((error) => (options.follow ? next : Promise.reject(error)));
}

function readBatch(cluster: ClusterReader, start: number, count: number): Promise<EventBatchBody<EventRecord>> {
  return cluster.get(`/events/batch?names&start=${start}&count=${count}`);
}

function describe(record: EventRecord): string {
  const time = new Date(Number(BigInt(record.timestampNano) / 1_000_000n)).toISOString();
  const amounts = formatAmounts(fromWireResource(record.resource));
  const { type, objectID, eventChangeType, eventChangeDetail, referenceID, message } = record;
  const fields = [time, type, objectID, eventChangeType, eventChangeDetail, referenceID, amounts, message];
  return harmless(fields.filter(Boolean).join('  '));
}
