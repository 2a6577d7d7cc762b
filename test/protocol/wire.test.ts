import { expect, it } from 'vitest';
import {
  fromWireResource,
  fullPartitionName,
  nanoseconds,
  shortPartitionName,
  stringifyExact,
  toWireResource,
} from '../../lib/protocol/wire.ts';

it('writes a resource as protobuf does, and reads it back exactly', () => {
  const amounts = { vcore: 2000, gpu: 0, memory: 2n ** 53n + 1n, constructor: 1 };
  const wire = toWireResource(amounts);
  expect(JSON.stringify(wire)).toBe(
    '{"resources":{"vcore":{"value":"2000"},"gpu":{},"memory":{"value":"9007199254740993"},"constructor":{"value":"1"}}}',
  );
  expect(Object.entries(fromWireResource(wire))).toEqual(Object.entries(amounts));
  expect(toWireResource({})).toEqual({});
});

it('writes milliseconds as nanoseconds without losing digits', () => {
  expect([nanoseconds(1_893_456_000_123), nanoseconds(0)]).toEqual(['1893456000123000000', '0']);
});

it('writes a bigint as a number, whatever the names beside it', () => {
  const value = { 'a"b': [2n ** 63n, undefined], gone: undefined, tags: { isLosslessNumber: 'x', toJSON: 'y' } };
  expect(stringifyExact(value)).toBe(
    '{"a\\"b":[9223372036854775808,null],"tags":{"isLosslessNumber":"x","toJSON":"y"}}',
  );
});

it('escapes the characters that SQS refuses', () => {
  expect(stringifyExact('\uFFFE\uFFFF\uD800\0é')).toBe('"\\ufffe\\uffff\\ud800\\u0000é"');
});

it.each([
  ['', 'default', '[rm]default'],
  ['gpu', 'gpu', '[rm]gpu'],
  ['[rm]gpu', 'gpu', '[rm]gpu'],
  ['[other]gpu', '[other]gpu', '[other]gpu'],
  ['[rm]', '[rm]', '[rm]'],
])('names the partition %j', (sent, short, full) => {
  expect([shortPartitionName('rm', sent), fullPartitionName('rm', sent)]).toEqual([short, full]);
});
