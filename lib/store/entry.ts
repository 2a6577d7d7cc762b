import { type Channel, channels } from './head-item.ts';
import { pack, unpack } from './packing.ts';

type Outbox = Readonly<Record<Channel, readonly string[]>>;

/** One commit. Records and messages are single lines of text, so that a reader parses only those it needs. */
export interface Entry {
  readonly records: readonly string[];
  readonly outbox: Outbox;
}

export interface StoredEntry {
  readonly sequence: number;
  readonly writeId: string;
  readonly previous: string | undefined;
  readonly writtenAt: number;
  readonly packed: Buffer;
}

export function packEntry({ records, outbox }: Entry): Buffer {
  const sections = [records, ...channels.map((channel) => outbox[channel])];
  return pack([JSON.stringify(sections.map((lines) => lines.length)), ...sections.flat()]);
}

/** Unpacks no more of the entry than it has to. */
export function firstRecordOf({ packed }: StoredEntry): string {
  const [, record = ''] = unpack(packed);
  return record;
}

export function recordsOf(entry: StoredEntry): string[] {
  return sectionOf(entry, 0);
}

export function messagesOf(entry: StoredEntry, channel: Channel): string[] {
  return sectionOf(entry, 1 + channels.indexOf(channel));
}

/** Unpacks nothing after the section, and keeps nothing before it. */
function sectionOf({ packed }: StoredEntry, section: number): string[] {
  const lines = unpack(packed);
  const lengths: number[] = JSON.parse(lines.next().value ?? '[]');
  let before = lengths.slice(0, section).reduce((sum, length) => sum + length, 0);
  const wanted: string[] = [];
  if (!lengths[section]) return wanted;
  for (const line of lines) if (before-- <= 0 && wanted.push(line) === lengths[section]) break;
  return wanted;
}
