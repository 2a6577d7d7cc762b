import { randomBytes } from 'node:crypto';
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { Level } from 'level';
import { afterEach, describe, expect, it, vi } from 'vitest';
import { Broker } from '../../lib/local/sqs/broker.ts';
import type { SqsQueue } from '../../lib/local/sqs/queue.ts';
import { cleanUpLater } from '../support/cleanup.ts';
import { eventually } from '../support/eventually.ts';
import { tempDir } from '../support/temp.ts';

async function open(directory = tempDir()) {
  const broker = await Broker.open(directory);
  cleanUpLater(() => broker.close());
  return { broker, directory };
}

const send = (queue: SqsQueue, body: string) =>
  queue.send({ body, senderId: 'test', ...(queue.settings.FifoQueue && { groupId: 'g', deduplicationId: body }) });
const receive = (queue: SqsQueue, options = {}) =>
  queue.receive({ count: 10, waitMs: 0, visibilityMs: 600_000, signal: new AbortController().signal, ...options });
const bodies = async (queue: SqsQueue) => (await receive(queue)).map(({ body }) => body);

afterEach(() => void vi.useRealTimers());

describe('after a restart', () => {
  it('messages, deletions, deduplication and sequence numbers carry on', async () => {
    const { broker, directory } = await open();
    const before = broker.provide('q.fifo');
    const [, , last] = ['one', 'two', 'three'].map((body) => send(before, body));
    const [one, two] = await receive(before);
    before.delete(one.receiptHandle);
    await broker.close();

    const after = (await open(directory)).broker.get('q.fifo');
    after.delete(two.receiptHandle);
    send(after, 'one');
    expect(send(after, 'four').sequence).toBeGreaterThan(last.sequence);
    expect(await bodies(after)).toEqual(['three', 'four']);
  });

  it('reads the first format', async () => {
    const directory = tempDir();
    const level = new Level(directory);
    const envelope = {
      id: 'id',
      sequence: 7,
      senderId: 's',
      sentAt: 4e12,
      availableAt: 0,
      bytes: 4,
      md5: '',
      groupId: 'g',
    };
    const settings = {
      FifoQueue: true,
      DeduplicationScope: 'messageGroup',
      DelaySeconds: 0,
      MessageRetentionPeriod: 60,
    };
    const records = {
      format: '1',
      sequence: '7',
      'queue/q.fifo': JSON.stringify({ name: 'q.fifo', settings }),
      'message/q.fifo/0000000000000007': JSON.stringify(envelope),
      'body/q.fifo/0000000000000007': 'kept',
      'seen/q.fifo/g kept': JSON.stringify({ key: 'g kept', id: 'id', sequence: 7, at: 4e12 }),
    };
    for (const [key, value] of Object.entries(records)) await level.put(key, value);
    await level.close();

    const queue = (await open(directory)).broker.get('q.fifo');
    expect([send(queue, 'kept').sequence, send(queue, 'new').sequence]).toEqual([7, 8]);
    expect(await bodies(queue)).toEqual(['kept', 'new']);
  });

  it('refuses a newer format by name', async () => {
    const directory = tempDir();
    const level = new Level(directory);
    await level.put('format', '2');
    await level.close();
    await expect(Broker.open(directory)).rejects.toThrow(/has format 2, and this version reads format 1/);
  });
});

describe('a poll that is given up', () => {
  it.each(['before', 'as'])('%s a message arrives leaves it for the next one', async (when) => {
    const queue = (await open()).broker.provide('q.fifo');
    const caller = new AbortController();
    if (when === 'as') send(queue, 'one');
    const poll = receive(queue, { waitMs: 20_000, signal: caller.signal });
    caller.abort();
    send(queue, 'one');
    expect(await poll).toEqual([]);
    expect(await receive(queue)).toMatchObject([{ body: 'one', receiveCount: 1 }]);
  });
});

describe('what is kept', () => {
  it('a deduplication id lasts five minutes, and a message its retention period', async () => {
    const queue = (await open()).broker.provide('q.fifo', { MessageRetentionPeriod: 400 });
    vi.useFakeTimers({ toFake: ['Date'] });
    const first = send(queue, 'one');
    vi.advanceTimersByTime(299_999);
    expect(send(queue, 'one').id).toBe(first.id);
    vi.advanceTimersByTime(1);
    const second = send(queue, 'one');
    vi.advanceTimersByTime(100_000);
    expect(await receive(queue)).toMatchObject([{ id: second.id }]);
  });

  it.each([
    [{ messages: 2, bytes: 100 }, ['3333', '4444']],
    [{ messages: 100, bytes: 12 }, ['2222', '3333', '4444']],
  ])('a queue with the capacity %o keeps the newest', async (capacity, expected) => {
    const queue = (await open()).broker.provide('q');
    queue.capacity = capacity;
    for (const body of ['1111', '2222', '3333', '4444']) send(queue, body);
    expect(await bodies(queue)).toEqual(expected);
  });

  it('the files do not grow with the traffic that has passed through', async () => {
    const { broker, directory } = await open();
    const queue = broker.provide('q');
    queue.capacity = { messages: 4, bytes: Number.POSITIVE_INFINITY };
    const body = randomBytes(750_000).toString('base64');
    for (let megabytes = 0; megabytes < 150; megabytes++) {
      send(queue, body);
      await broker.store.durable();
    }
    await eventually(
      () => {
        const bytes = readdirSync(directory).reduce((sum, name) => sum + statSync(join(directory, name)).size, 0);
        expect(bytes).toBeLessThan(60e6);
      },
      { timeoutMs: 20_000 },
    );
  });
});
