import { quote } from './describe.ts';
import { limits } from './limits.ts';

/** The message gives the text, the cause and the fix; the caller adds where the text stood. */
export class QuantityError extends Error {
  override readonly name = 'QuantityError';
}

const int64Max = 2n ** 63n - 1n;
const textLengthMax = 64;
const decimalUnits = ['k', 'M', 'G', 'T', 'P', 'E'].map((unit, index) => [unit, 1000n ** BigInt(index + 1)] as const);
const binaryUnits = ['Ki', 'Mi', 'Gi', 'Ti', 'Pi', 'Ei'].map(
  (unit, index) => [unit, 1024n ** BigInt(index + 1)] as const,
);
const factors = new Map<string, bigint>([['', 1n], ...decimalUnits, ...binaryUnits]);
const syntax = /^(?=\.?\d)(\d*)(?:\.(\d*))?(?:[eE]([+-]?\d{1,3}))?\s*([A-Za-z]*)$/;

function factorOf(type: string, unit: string, text: string): bigint {
  if (unit === 'm') {
    if (type === 'vcore') return 1n;
    throw new QuantityError(`${quote(text)} is in thousandths (m), which only vcore has; for millions write M or Mi`);
  }
  const factor = factors.get(unit);
  if (factor !== undefined) return type === 'vcore' ? factor * 1000n : factor;
  const initial = unit.charAt(0).toUpperCase();
  const fix = factors.has(`${initial}i`)
    ? `write ${initial}i for powers of 1024 or ${initial === 'K' ? 'k' : initial} for powers of 1000`
    : `use ${[...factors.keys()].slice(1).join(', ')} or, for vcore, m`;
  throw new QuantityError(`${quote(text)} has the unknown unit ${unit}; ${fix}`);
}

/** Reads text such as `4Gi`, `500m` or `0.5` into raw units: thousandths for `vcore`. It never rounds. */
export function parseQuantity(type: string, text: string): bigint {
  const trimmed = text.trim();
  if (/^-[\d.]/.test(trimmed)) throw new QuantityError(`${quote(text)} is negative; give 0 or more`);
  const match = trimmed.length <= textLengthMax ? syntax.exec(trimmed) : null;
  if (!match) {
    const examples = type === 'vcore' ? '2, 0.5 or 500m' : '8, 500M or 4Gi';
    throw new QuantityError(`${quote(text)} is not a quantity; write a number such as ${examples}`);
  }
  const [, whole = '', fraction = '', exponent = '0', unit = ''] = match;
  const shift = Number(exponent) - fraction.length;
  const scaled = BigInt(whole + fraction) * factorOf(type, unit, text) * 10n ** BigInt(Math.max(shift, 0));
  const divisor = 10n ** BigInt(Math.max(-shift, 0));
  const value = scaled / divisor;
  if (value > int64Max) throw new QuantityError(`${quote(text)} does not fit 64 bits; give a smaller amount`);
  if (scaled % divisor !== 0n) {
    const [units, suffix] = type === 'vcore' ? [' of thousandths', 'm'] : [type === 'memory' ? ' of bytes' : '', ''];
    throw new QuantityError(
      `${quote(text)} is not a whole number${units}; write ${value}${suffix} or ${value + 1n}${suffix}`,
    );
  }
  return value;
}

/** Writes raw units for people. The text is exact: `parseQuantity` gives the same value back. */
export function formatQuantity(type: string, value: number | bigint): string {
  if (typeof value === 'number' && !Number.isInteger(value)) return String(type === 'vcore' ? value / 1000 : value);
  const amount = BigInt(value);
  if (amount < 0n) return `-${formatQuantity(type, -amount)}`;
  if (type === 'vcore') return amount % 1000n === 0n ? String(amount / 1000n) : `${amount}m`;
  let shortest = String(amount);
  // A count such as 2,048 GPUs reads better without a unit.
  if (amount === 0n || (type !== 'memory' && amount < 1_000_000n)) return shortest;
  for (const [unit, factor] of [...binaryUnits, ...decimalUnits]) {
    const text = `${amount / factor}${unit}`;
    if (amount % factor === 0n && text.length < shortest.length) shortest = text;
  }
  return shortest;
}

/** Why a text cannot name a resource type, if it cannot. */
export function resourceTypeProblem(type: string): string | undefined {
  // Amounts are plain objects, on which assigning this key would be lost.
  if (type === '__proto__') return 'a resource type cannot be named __proto__; choose another name';
  if (type.length <= limits.resourceTypeLength) return undefined;
  return `the resource type ${quote(type)} is longer than ${limits.resourceTypeLength} characters; shorten it`;
}
