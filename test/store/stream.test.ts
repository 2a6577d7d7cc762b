import { randomBytes } from 'node:crypto';
import { describe, expect, it, vi } from 'vitest';
import { cleanUp } from '../../lib/store/clean-up.ts';
import { messagesOf, packEntry, recordsOf } from '../../lib/store/entry.ts';
import { ConflictError, GapError, NewerFormatError } from '../../lib/store/format.ts';
import { Head } from '../../lib/store/head.ts';
import { OutboxSender } from '../../lib/store/outbox.ts';
import { pack, unpack } from '../../lib/store/packing.ts';
import { Replica } from '../../lib/store/replica.ts';
import { Stream } from '../../lib/store/stream.ts';
import { memoryPorts } from './memory-ports.ts';

class Lines {
  lines: string[] = [];
  absorb = (records: readonly string[]) => void this.lines.push(...records);
  save = () => this.lines;
  load = (line: string) => void this.lines.push(line);
}

const anEntry = (record: string, replies: string[] = []) => ({
  records: [record],
  outbox: { replies, events: [], letters: [] },
});
const aReplica = () => new Replica(() => new Lines());

function aStream(chunkBytes = 300_000) {
  const { ports } = memoryPorts();
  const open = () => new Stream(ports, 'rm/state', chunkBytes);
  const [stream, replica] = [open(), aReplica()];
  return {
    table: ports.table,
    stream,
    open,
    async write(record: string, replies: string[] = []) {
      const head = await replica.catchUp(stream, await stream.readHead());
      replica.change().lines.push(record);
      return replica.commit(stream, head, anEntry(record, replies));
    },
    async snapshot(ingested = Infinity) {
      await cleanUp(stream, (await replica.saveSnapshot(stream, await stream.readHead())) as Head, ingested);
    },
    async readCold(head?: Head) {
      const reader = aReplica();
      await reader.catchUp(open(), head ?? (await stream.readHead()));
      return reader.model.lines;
    },
    stored: (kind: string) =>
      ports.table
        .items()
        .flatMap(({ sk }) => (sk.startsWith(kind) ? [Number(sk.split('/')[1])] : []))
        .sort((a, b) => a - b),
  };
}

describe('a stream', () => {
  it('gives each section of an entry by itself, wherever its blocks end', () => {
    const lines = (name, count) => Array.from({ length: count }, (_, n) => name.repeat(n * 200_000));
    const outbox = { replies: [], events: lines('e', 4), letters: lines('l', 1) };
    const entry = { packed: packEntry({ records: lines('r', 3), outbox }) };
    const sections = [recordsOf(entry), ...Object.keys(outbox).map((channel) => messagesOf(entry, channel))];
    expect(sections).toEqual([lines('r', 3), ...Object.values(outbox)]);
  });

  it('packs more lines than one block holds', () => {
    const lines = ['', 'é🐢', 'a'.repeat(5_000_000), 'b'.repeat(5_000_000), 'end'];
    expect([...unpack(pack(lines))].map((line, n) => line === lines[n])).toEqual(lines.map(() => true));
  });

  it('spreads a large entry over every shard', async () => {
    const { write, readCold, table } = aStream(100);
    const record = randomBytes(3000).toString('base64');
    await write(record);
    expect(await readCold()).toEqual([record]);
    expect(table.partitions.size).toBe(17);
  });

  it("lets one of two writers in, and never reads the loser's entry", async () => {
    const { stream, write, readCold } = aStream();
    const first = await write('one');
    await write('two');
    await expect(stream.append(first, anEntry('lost'))).rejects.toThrow(ConflictError);
    const head = await write('three');
    expect(await readCold()).toEqual(['one', 'two', 'three']);
    expect((await stream.read(head, 2, 1)).map(recordsOf)).toEqual([['two']]);
  });

  it('knows its own write when the condition fails against it', async () => {
    const { table, write } = aStream();
    const update = table.update.bind(table);
    vi.spyOn(table, 'update').mockImplementationOnce(async (...call) => (await update(...call)) && update(...call));
    expect((await write('once')).sequence).toBe(1);
  });

  it('keeps two snapshots and the entries since the older', async () => {
    const { write, snapshot, stored, readCold } = aStream();
    for (const record of 'abcdef') if ((await write(record)).sequence % 2 === 0) await snapshot();
    expect([stored('snapshot'), stored('entry')]).toEqual([
      [4, 6],
      [5, 6],
    ]);
    expect(await readCold()).toEqual([...'abcdef']);
  });

  it('keeps entries that are not ingested or not sent', async () => {
    const { write, snapshot, stored } = aStream();
    for (const record of 'abcd') {
      await write(record, record === 'c' ? ['owed'] : []);
      await snapshot(1);
    }
    expect(stored('entry')).toEqual([2, 3, 4]);
    await write('e');
    await snapshot();
    expect(stored('entry')).toEqual([3, 4, 5]);
  });

  it('sends a message committed from a stale head, after clean-up has passed the cursor', async () => {
    const { stream, open, write, snapshot } = aStream();
    const sent: string[] = [];
    const flush = (head: Head) =>
      new OutboxSender(open(), 'replies', { batchSize: 1, send: async (batch) => void sent.push(...batch) }).flush(
        () => head,
        Infinity,
      );
    await write('a', ['first']);
    await write('b');
    await snapshot();
    const stale = await write('c');
    await flush(stale);
    await snapshot();
    await flush(await stream.append(stale, anEntry('d', ['second'])));
    expect(sent).toEqual(['first', 'second']);
  });

  it('reloads from the head when clean-up overtakes a reader', async () => {
    const { write, snapshot, readCold } = aStream();
    const early = await write('a');
    for (const record of 'bc') await write(record).then(() => snapshot());
    expect(await readCold(early)).toEqual([...'abc']);
  });

  it.each(['missing', 'damaged'])('never takes a %s entry for the end', async (fate) => {
    const { table, write, readCold } = aStream();
    for (const record of 'abc') await write(record);
    const [item] = table.items().filter(({ pk }) => pk === 'rm/state/3');
    await (fate === 'missing' ? table.delete([item]) : table.put({ ...item, data: pack(['[1,0,0,0]', 'x']) }));
    await expect(readCold()).rejects.toThrow(GapError);
  });

  it('neither reads nor overwrites a newer format', async () => {
    const { table, stream, write } = aStream();
    const head = await write('a');
    const newer = await table.update(stream.headKey, { format: 2 }, []);
    await expect(stream.readHead()).rejects.toThrow(/stored in format 2, .* up to format 1; upgrade/);
    await expect(stream.append(head, anEntry('b'))).rejects.toThrow(NewerFormatError);
    expect(new Head((await table.get([stream.headKey])).items[0]).writeId).toBe(newer?.writeId);
  });
});
