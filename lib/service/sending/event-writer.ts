import { type DetailType, recordDetailTypes } from '../../protocol/bus.ts';
import type { EventRecord } from '../../protocol/events.ts';
import { limits } from '../../protocol/limits.ts';
import { fromWireResource, stringifyExact } from '../../protocol/wire.ts';
import { splitByBytes } from './split.ts';

/** Room for a detail's header, whose partition name may be long. */
const headerBytes = 8192;
const int64Max = 2n ** 63n - 1n;

/** EventBridge refuses an integer that passes 64 bits, as byte-seconds soon do, but takes the same in exponent form. */
function withinInt64(json: string): string {
  if (!/:-?\d{19}/.test(json)) return json;
  return json.replace(/"(?:[^"\\]|\\.)*"|(?<![\d.])\d{19,}/g, (token) =>
    token.startsWith('"') || BigInt(token) <= int64Max ? token : Number(token).toExponential(),
  );
}

/** Numbers bus events, and writes each as its detail type, a tab and its detail. */
export class EventWriter {
  readonly events: string[] = [];
  readonly #rmID: string;
  readonly #nextSequence: () => number;

  constructor(rmID: string, nextSequence: () => number) {
    this.#rmID = rmID;
    this.#nextSequence = nextSequence;
  }

  addRecord(partition: string, record: EventRecord): void {
    this.#write(recordDetailTypes[record.type], partition, { ...record, amounts: fromWireResource(record.resource) });
  }

  /** `lists` holds lists alone. Each part of a split detail has all of them, empty if need be. */
  addLists(detailType: DetailType, partition: string, lists: object): void {
    const bytesMax = limits.eventDetailBytes - headerBytes;
    const pieces = splitByBytes(lists, { print: stringifyExact, bytesMax, keepEmptyLists: true });
    for (const [index, { value }] of pieces.entries()) {
      const place = pieces.length > 1 && { part: index + 1, last: index === pieces.length - 1 };
      this.#write(detailType, partition, { ...place, ...value });
    }
  }

  #write(detailType: DetailType, partition: string, content: object): void {
    const detail = { rmID: this.#rmID, partition, sequence: this.#nextSequence(), ...content };
    this.events.push(`${detailType}\t${withinInt64(stringifyExact(detail))}`);
  }
}
