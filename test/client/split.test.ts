import fc from 'fast-check';
import { expect, it } from 'vitest';
import { splitRequest } from '../../lib/client/split.ts';
import { limits } from '../../lib/protocol/limits.ts';
import { readRequestText } from '../../lib/protocol/read-request.ts';

const ask = (index, note = '') => ({
  allocationKey: `ask-${index}`,
  applicationID: 'app',
  resourcePerAlloc: { vcore: 1 },
  allocationTags: { note },
});
const request = (allocations, allocationsToRelease = []) => ({
  type: 'AllocationRequest',
  id: 'r',
  epoch: 3,
  body: { rmID: 'rm', allocations, releases: { allocationsToRelease } },
});

it('keeps every item, in the order in which the scheduler would apply them, within the limits', () => {
  const sizes = fc.tuple(fc.nat(4500), fc.nat(2500), fc.nat(300));
  fc.assert(
    fc.property(sizes, ([askCount, releaseCount, noteLength]) => {
      const asks = Array.from({ length: askCount }, (_, index) => ask(index, 'é'.repeat(noteLength)));
      const releases = Array.from({ length: releaseCount }, (_, index) => ({ allocationKey: `old-${index}` }));
      const keys = splitRequest(request(asks, releases)).flatMap(({ id, text }, index) => {
        const read = readRequestText(text).request;
        const items = [...read.allocations, ...read.releases];
        expect([id, read.id, read.epoch]).toEqual([index ? `r.${index + 1}` : 'r', id, 3]);
        expect(items.length).toBeLessThanOrEqual(limits.clientItemsPerMessage);
        expect(Buffer.byteLength(text)).toBeLessThan(256 * 1024);
        return items.map((item) => item.allocationKey);
      });
      expect(keys.join()).toBe([...asks, ...releases].map((item) => item.allocationKey).join());
    }),
    { seed: 1, numRuns: 15 },
  );
});

it('escapes the two characters that SQS refuses', () => {
  const [{ text }] = splitRequest(request([ask(0, '\ufffe\uffff')]));
  expect(text).not.toMatch(/[\ufffe\uffff]/);
  expect(JSON.parse(text).body.allocations[0].allocationTags.note).toBe('\ufffe\uffff');
});

it('refuses an item that no message can hold', () => {
  expect(() => splitRequest(request([ask(0), ask(1, 'x'.repeat(limits.requestBytes))]))).toThrow(/cannot be split/);
});

it("refuses an id that leaves no room for a part's number", () => {
  const asks = Array.from({ length: 2001 }, (_, index) => ask(index));
  expect(() => splitRequest({ ...request(asks), id: 'i'.repeat(limits.requestIDLength) })).toThrow(/shorter id/);
});
