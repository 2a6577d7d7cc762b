import fc from 'fast-check';
import { expect, it } from 'vitest';
import { acceptReply, initialPosition, skipOverdueGaps } from '../../lib/client/index.ts';

const message = (stream, sequence, epoch = 1, incarnation = 'a') => ({
  stream,
  sequence,
  epoch,
  incarnation,
  applied: [],
  replies: [],
});

/** Stores the position as JSON between messages, as a function would. */
function read(messages, options = { nowMs: 1 }) {
  const result = { position: initialPosition, taken: [], resyncs: [] };
  for (const each of messages) {
    const step = acceptReply(JSON.parse(JSON.stringify(result.position)), each, options);
    result.position = step.position;
    result.taken.push(...step.messages.map(({ stream, sequence }) => `${stream} ${sequence}`));
    if (step.resync) result.resyncs.push(step.resync);
  }
  return result;
}

it('gives each message once and in order, however they are shuffled and repeated', () => {
  const streams = ['node', 'allocation'];
  const later = streams.flatMap((stream) => [2, 3, 4, 5, 6].map((sequence) => message(stream, sequence)));
  const deliveries = fc.shuffledSubarray([...later, ...later], { minLength: 2 * later.length });
  fc.assert(
    fc.property(deliveries, (shuffled) => {
      const { taken, resyncs, position } = read([...streams.map((stream) => message(stream, 1)), ...shuffled]);
      for (const stream of streams) {
        expect(taken.filter((name) => name.startsWith(stream))).toEqual(
          [1, 2, 3, 4, 5, 6].map((n) => `${stream} ${n}`),
        );
        expect(position.streams[stream]).toEqual({ incarnation: 'a', sequence: 6, held: [] });
      }
      expect(resyncs).toEqual([]);
    }),
    { seed: 2 },
  );
});

it('drops an older epoch without leaving a gap, and asks for a resync after a wipe', () => {
  const { taken, resyncs, position } = read([
    message('allocation', 1),
    message('infra', 1, 2),
    message('allocation', 2, 1),
    message('allocation', 3, 2),
  ]);
  expect(taken).toEqual(['allocation 1', 'infra 1', 'allocation 3']);
  expect([resyncs, position.epoch]).toEqual([['epoch'], 2]);
});

it('starts afresh with a new incarnation, and ignores stragglers of the old one', () => {
  const { taken, resyncs, position } = read([
    message('infra', 7, 5),
    message('node', 9, 5),
    message('infra', 1, 1, 'b'),
    message('node', 10, 5),
    message('node', 1, 1, 'b'),
  ]);
  expect(taken).toEqual(['infra 7', 'node 9', 'infra 1', 'node 1']);
  expect([resyncs, position.epoch, position.incarnation]).toEqual([['incarnation'], 1, 'b']);
});

it('settles on the new incarnation even if it meets the old one second', () => {
  const { position, taken } = read([
    message('infra', 1, 1, 'new'),
    message('node', 40, 9, 'old'),
    message('node', 1, 1, 'new'),
    message('infra', 2, 1, 'new'),
  ]);
  expect([position.incarnation, position.epoch, taken.at(-1)]).toEqual(['new', 1, 'infra 2']);
});

it('asks for a resync when it joins the allocation stream late', () => {
  expect(read([message('allocation', 12)]).resyncs).toEqual(['gap']);
});

it('waits for a missing message, then goes on with a resync', () => {
  const { position } = read([message('allocation', 1), message('allocation', 3)], { nowMs: 1000 });
  expect(skipOverdueGaps(position, { nowMs: 120_999 })).toEqual({ position, messages: [] });
  expect(skipOverdueGaps(position, { nowMs: 121_000 })).toMatchObject({ messages: [{ sequence: 3 }], resync: 'gap' });
});

it('holds nothing when told not to', () => {
  const { taken, resyncs } = read(
    [1, 3, 2, 4].map((sequence) => message('allocation', sequence)),
    { heldMax: 0 },
  );
  expect([taken, resyncs]).toEqual([['allocation 1', 'allocation 3', 'allocation 4'], ['gap']]);
});
