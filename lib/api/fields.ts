import type { Amounts, ExactAmounts } from '../protocol/values.ts';
import type { Nanoseconds } from './bodies.ts';

/** Leaves out the fields that are empty, zero or false, as YuniKorn does. */
export function sparse<Fields extends object>(fields: Fields): Partial<Fields> {
  const kept: Partial<Fields> = {};
  for (const name in fields) {
    const value = fields[name];
    if (value && (typeof value !== 'object' || hasEntries(value))) kept[name] = value;
  }
  return kept;
}

function hasEntries(value: object): boolean {
  for (const _ in value) return true;
  return false;
}

export function toNanoseconds(ms: number): Nanoseconds {
  return ms * 1_000_000;
}

function amountOf(amounts: ExactAmounts, type: string): number | bigint | undefined {
  return Object.hasOwn(amounts, type) ? amounts[type] : undefined;
}

/** Rounded down, for the types that are in use and have a capacity. */
export function percentages(used: ExactAmounts, capacity: ExactAmounts = {}): Amounts {
  const shares = Object.entries(used).flatMap(([type, amount]): [string, number][] => {
    const whole = amountOf(capacity, type);
    if (whole === undefined) return [];
    return [[type, whole > 0 ? Number((100n * BigInt(amount)) / BigInt(whole)) : 100]];
  });
  return Object.fromEntries(shares);
}

/** As Go prints a duration: `0s`, `250ms`, `1m30s`, `1h0m0s`. */
export function formatDuration(ms: number): string {
  if (ms > 0 && ms < 1000) return `${ms}ms`;
  const hours = ms >= 3_600_000 ? `${Math.floor(ms / 3_600_000)}h` : '';
  const minutes = ms >= 60_000 ? `${Math.floor(ms / 60_000) % 60}m` : '';
  return `${hours}${minutes}${(ms % 60_000) / 1000}s`;
}
