import { stringify } from 'lossless-json';
import type { ExactAmounts, WireResource } from './values.ts';

/** Zeros are kept, as `{}`: in a quota they forbid a type. */
export function toWireResource(amounts: ExactAmounts): WireResource {
  let resources: Record<string, { value?: string }> | undefined;
  for (const type in amounts) {
    const amount = amounts[type];
    resources ??= {};
    resources[type] = amount ? { value: String(amount) } : {};
  }
  return resources ? { resources } : {};
}

/** For what the scheduler wrote. Requests go through `readRequest`, which checks them. */
export function fromWireResource(resource: WireResource | undefined): ExactAmounts {
  const amounts: Record<string, number | bigint> = {};
  for (const [type, { value = '0' }] of Object.entries(resource?.resources ?? {})) {
    const amount = Number(value);
    amounts[type] = Number.isSafeInteger(amount) ? amount : BigInt(value);
  }
  return amounts;
}

/** Whole Unix milliseconds as an `int64` of nanoseconds. */
export function nanoseconds(ms: number): string {
  return ms === 0 ? '0' : `${ms}000000`;
}

function stringifyBigints(value: unknown): string {
  try {
    return JSON.stringify(value);
  } catch {
    // The built-in is several times faster, but throws at the first bigint.
    return stringify(value) ?? 'null';
  }
}

/** JSON in which a `bigint` is a plain number with all its digits, and which holds no character that SQS refuses. */
export function stringifyExact(value: unknown): string {
  return stringifyBigints(value).replace(
    /[\uFFFE\uFFFF]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16)}`,
  );
}

/** `[rmID]name`. An empty name means `default`, and one that starts with `[` is already full. */
export function fullPartitionName(rmID: string, name: string): string {
  return name.startsWith('[') ? name : `[${rmID}]${name || 'default'}`;
}

/** Another RM's prefix stays, so that the name matches no partition. */
export function shortPartitionName(rmID: string, name: string | undefined): string {
  if (!name) return 'default';
  const prefixLength = rmID.length + 2;
  return name[0] === '[' && name.length > prefixLength && name.startsWith(`[${rmID}]`)
    ? name.slice(prefixLength)
    : name;
}
