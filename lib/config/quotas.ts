// Quotas while a configuration is checked: exact, and aware of where each amount was written.
import { quote } from '../protocol/describe.ts';
import { limits } from '../protocol/limits.ts';
import { formatQuantity, parseQuantity, QuantityError, resourceTypeProblem } from '../protocol/quantity.ts';
import type { Quota } from './model.ts';
import type { Section } from './section.ts';

export interface Amount {
  readonly value: bigint;
  readonly line: number;
  /** The subject of the section that it stands in. */
  readonly owner: string;
}

export type DraftQuota = ReadonlyMap<string, Amount>;

export const noQuota: DraftQuota = new Map();

/** Notes a type in `types`, those of the whole file so far. False if it cannot be used. */
export function admitResourceType(section: Section<never>, type: string, line: number, types: Set<string>): boolean {
  if (types.has(type)) return true;
  const problem = resourceTypeProblem(type);
  if (problem !== undefined) {
    section.error(line, problem);
    return false;
  }
  if (types.add(type).size > limits.resourceTypesPerConfiguration) {
    const message = `the file names over ${limits.resourceTypesPerConfiguration} resource types; use fewer`;
    section.problems.stop(line, `${section.subject}: ${message}`);
  }
  const meant = type.toLowerCase().replace(/^vcores$/, 'vcore');
  if (meant !== type && (meant === 'vcore' || meant === 'memory')) {
    section.warn(line, `${quote(type)} is a resource type of its own; did you mean ${meant}?`);
  }
  return true;
}

export function readQuota<Key extends string>(section: Section<Key>, key: Key, types: Set<string>): DraftQuota {
  if (!section.has(key)) return noQuota;
  const quota = new Map<string, Amount>();
  for (const { key: type, text, line } of section.textMap(key)) {
    if (!admitResourceType(section, type, line, types)) continue;
    try {
      quota.set(type, { value: parseQuantity(type, text), line, owner: section.subject });
    } catch (error) {
      if (!(error instanceof QuantityError)) throw error;
      section.error(line, `${key} of ${quote(type)}: ${error.message}`);
    }
  }
  return quota;
}

export function isZero(quota: DraftQuota): boolean {
  for (const { value } of quota.values()) if (value > 0n) return false;
  return true;
}

/** Every type of either, at the smaller amount. */
export function tighter(first: DraftQuota, second: DraftQuota): DraftQuota {
  if (first.size === 0 || second.size === 0) return first.size === 0 ? second : first;
  const tightest = new Map(first);
  for (const [type, amount] of second) {
    const other = first.get(type);
    if (other === undefined || amount.value < other.value) tightest.set(type, amount);
  }
  return tightest;
}

export interface Excess {
  /** The amount with its type, for a message. */
  readonly wanted: string;
  readonly line: number;
  readonly allowed: string;
  readonly limit: Amount;
}

/** The first type of which `quota` has more than `limit`. A type that `limit` leaves out is unlimited. */
export function excessOver(quota: DraftQuota, limit: DraftQuota): Excess | undefined {
  for (const [type, { value, line }] of quota) {
    const bound = limit.get(type);
    if (bound === undefined || value <= bound.value) continue;
    const wanted = `${formatQuantity(type, value)} ${/^[\w./-]+$/.test(type) ? type : quote(type)}`;
    return { wanted, line, allowed: formatQuantity(type, bound.value), limit: bound };
  }
  return undefined;
}

export function toQuota(draft: DraftQuota): Quota | undefined {
  if (draft.size === 0) return undefined;
  const quota: Record<string, string> = {};
  for (const [type, { value }] of draft) quota[type] = String(value);
  return quota;
}
