// Resource arithmetic by name, sharing nothing with the engine's.
export type Size = Readonly<Record<string, number>>;

export const TYPES = ['gpu', 'memory', 'vcore'];

export function sum(sizes: readonly Size[]): Size {
  const total: Record<string, number> = {};
  for (const size of sizes) for (const type in size) total[type] = (total[type] ?? 0) + size[type];
  return total;
}

export const total = (items: readonly { size: Size }[]) => sum(items.map(({ size }) => size));

export const scaled = (size: Size, factor: number): Size =>
  Object.fromEntries(Object.entries(size).map(([type, amount]) => [type, amount * factor]));

export const minus = (a: Size, b: Size) => sum([a, scaled(b, -1)]);

/** A type that the room lacks counts as none. */
export const fits = (need: Size, room: Size) => TYPES.every((type) => !need[type] || need[type] <= (room[type] ?? 0));

/** A type that the quota lacks is unlimited. */
export const isWithin = (need: Size, used: Size, quota: Readonly<Record<string, string>> = {}) =>
  Object.keys(quota).every((type) => !need[type] || need[type] + (used[type] ?? 0) <= Number(quota[type]));
