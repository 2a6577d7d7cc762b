import { describe, expect, it } from 'vitest';
import { formatQuantity, parseQuantity, QuantityError } from '../../lib/protocol/quantity.ts';

describe('parseQuantity', () => {
  it.each([
    ['vcore', '2', 2000n],
    ['vcore', '500m', 500n],
    ['vcore', '0.5', 500n],
    ['vcore', '.25', 250n],
    ['vcore', '2k', 2_000_000n],
    ['vcore', '9P', 9_000_000_000_000_000_000n],
    ['cpu', '010', 10n],
    ['memory', ' 10 Mi ', 10_485_760n],
    ['memory', '1.5Gi', 1_610_612_736n],
    ['memory', '3G', 3_000_000_000n],
    ['memory', '1E', 10n ** 18n],
    ['memory', '1E3', 1000n],
    ['memory', '7Ei', 7n * 2n ** 60n],
    ['memory', '9223372036854775807', 2n ** 63n - 1n],
    ['gpu', '0', 0n],
  ])('reads %s %j as %s', (type, text, value) => {
    expect(parseQuantity(type, text)).toBe(value);
  });

  it.each([
    ['vcore', '', 'is not a quantity; write a number such as 2, 0.5 or 500m'],
    ['vcore', '-1', 'is negative'],
    ['vcore', '10P', 'does not fit 64 bits'],
    ['vcore', '0.0005', 'is not a whole number of thousandths; write 0m or 1m'],
    ['VCORE', '500m', 'only vcore has'],
    ['memory', '8Ei', 'does not fit 64 bits'],
    ['memory', '1e999', 'does not fit 64 bits'],
    ['memory', '4GB', 'write Gi for powers of 1024 or G for powers of 1000'],
    ['memory', '4K', 'write Ki for powers of 1024 or k for powers of 1000'],
    ['memory', '4mi', 'write Mi'],
    ['memory', '1,5Gi', 'is not a quantity'],
    ['memory', '1.1Ki', 'is not a whole number of bytes; write 1126 or 1127'],
    ['memory', '.', 'is not a quantity'],
    ['gpu', '0.5', 'is not a whole number; write 0 or 1'],
    ['gpu', '3furlongs', 'unknown unit furlongs'],
  ])('refuses %s %j', (type, text, cause) => {
    expect(() => parseQuantity(type, text)).toThrow(QuantityError);
    expect(() => parseQuantity(type, text)).toThrow(cause);
  });
});

it.each([
  ['vcore', 500, '500m'],
  ['vcore', 64_000, '64'],
  ['vcore', -1500, '-1500m'],
  ['memory', 2 ** 32, '4Gi'],
  ['memory', 3e9, '3G'],
  ['memory', 1025, '1025'],
  ['memory', 0, '0'],
  ['memory', 2n ** 62n, '4Ei'],
  ['gpu', 2048, '2048'],
])('formats %s %s as %s', (type, value, text) => {
  expect(formatQuantity(type, value)).toBe(text);
});
