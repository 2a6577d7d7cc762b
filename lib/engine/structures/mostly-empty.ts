// An empty map or set takes some 170 bytes. Owners that come by the thousand, and mostly have nothing to put in
// theirs, share one. Each function changes the collection in place if it can, and gives the one to keep.

export const NO_ENTRIES: ReadonlyMap<never, never> = new Map<never, never>();
export const NO_MEMBERS: ReadonlySet<never> = new Set();

export function withEntry<K, V>(map: ReadonlyMap<K, V>, key: K, value: V | undefined): ReadonlyMap<K, V> {
  const own = map as Map<K, V>;
  if (value !== undefined) return (map === NO_ENTRIES ? new Map<K, V>() : own).set(key, value);
  own.delete(key);
  return own.size > 0 ? own : NO_ENTRIES;
}

export function withMember<T>(set: ReadonlySet<T>, item: T, isMember: boolean): ReadonlySet<T> {
  const own = set as Set<T>;
  if (isMember) return (set === NO_MEMBERS ? new Set<T>() : own).add(item);
  own.delete(item);
  return own.size > 0 ? own : NO_MEMBERS;
}
