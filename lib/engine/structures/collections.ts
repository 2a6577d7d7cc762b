function bySerial(a: { readonly serial: number }, b: { readonly serial: number }): number {
  return a.serial - b.serial;
}

/** Sets and maps keep an order that a restored replica does not share, so whatever decides goes by arrival. */
export function inArrivalOrder<T extends { readonly serial: number }>(items: Iterable<T>): T[] {
  return [...items].sort(bySerial);
}

export function compareText(a: string, b: string): number {
  return a < b ? -1 : a > b ? 1 : 0;
}

export function obtain<K, V>(
  map: { get(key: K): V | undefined; set(key: K, value: V): unknown },
  key: K,
  create: () => V,
): V {
  let value = map.get(key);
  if (value === undefined) {
    value = create();
    map.set(key, value);
  }
  return value;
}

export function setMember<T>(set: Set<T>, item: T, isMember: boolean): void {
  if (isMember) set.add(item);
  else set.delete(item);
}
