import { setEntry } from '../structures/collections.ts';
import { PackedRows, type Row } from '../structures/packed-rows.ts';
import { SortedNames } from '../structures/sorted-names.ts';
import { Meter } from './meter.ts';
import type { Partition } from './partition.ts';

const unpackedMin = 200;

/**
 * The meters of a partition's queues, or of its users, by name. Names come and go without end, so the meters of those
 * that have gone are packed. A packed meter is not among the cluster's `entities`. Replicas may pack at different times.
 */
export class MeterTable {
  readonly #partition: Partition;
  readonly #kind: Meter['kind'];
  readonly #unpacked = new Map<string, Meter>();
  readonly #packed = new PackedRows();
  #packAtSize = unpackedMin;
  #highestPackedSerial = 0;
  /** Kept only from the first call of `firstNames`, so that a replica which just schedules does not pay for it. */
  #sortedNames: SortedNames | undefined = undefined;

  constructor(partition: Partition, kind: Meter['kind']) {
    this.#partition = partition;
    this.#kind = kind;
  }

  get size(): number {
    return this.#unpacked.size + this.#packed.size;
  }

  /** For reading only: it may be a copy. */
  get(name: string): Meter | undefined {
    return this.#unpacked.get(name) ?? this.#copyOf(name);
  }

  /** Gives the meter itself, for changing. */
  unpack(name: string): Meter | undefined {
    return this.#unpacked.get(name) ?? this.#restore(this.#copyOf(name));
  }

  /** Brings back among the cluster's `entities` the meters that have any of these serials. */
  unpackSerials(serials: readonly number[]): void {
    const { entities } = this.#partition.cluster;
    const wanted = new Set(serials.filter((serial) => serial <= this.#highestPackedSerial && !entities.has(serial)));
    if (wanted.size === 0) return;
    for (const meter of this.packed()) if (wanted.has(meter.serial)) this.#restore(meter);
  }

  /** A meter of this name must have been unpacked first. */
  set(name: string, meter: Meter | undefined): void {
    setEntry(this.#unpacked, name, meter);
    this.relist(name);
    if (meter && this.#unpacked.size >= this.#packAtSize) this.#packIdle();
  }

  /** The names that the accounting lists: those with a meter, and the queues that exist. In no order, and some twice. */
  *names(): Iterable<string> {
    if (this.#kind === 'queue') yield* this.#partition.queues.keys();
    yield* this.#unpacked.keys();
    for (const [name] of this.#packed) yield name;
  }

  /** In order, the first `count` of those names that pass `isLate`, a test which all later ones pass too. */
  firstNames(count: number, isLate: (name: string) => boolean): string[] {
    this.#sortedNames ??= new SortedNames(this.names());
    return this.#sortedNames.first(count, isLate);
  }

  /** Call when a meter or a queue of this name has come or gone. */
  relist(name: string): void {
    if (!this.#sortedNames) return;
    const isQueue = this.#kind === 'queue' && this.#partition.queues.has(name);
    if (isQueue || this.get(name)) this.#sortedNames.add(name);
    else this.#sortedNames.delete(name);
  }

  /** In no order. Those that are packed are copies. */
  values(): Meter[] {
    return [...this.#unpacked.values(), ...this.packed()];
  }

  *packed(): Iterable<Meter> {
    for (const row of this.#packed) yield this.#meterOf(row);
  }

  #copyOf(name: string): Meter | undefined {
    const row = this.#packed.get(name);
    return row && this.#meterOf(row);
  }

  #meterOf([name, serial = 0, settledAt = 0, ...accrued]: Row): Meter {
    const meter = new Meter(serial, this.#partition, this.#kind, name, settledAt);
    meter.accrued = accrued;
    return meter;
  }

  #restore(meter: Meter | undefined): Meter | undefined {
    if (!meter) return undefined;
    const { cluster } = this.#partition;
    this.#packed.delete(meter.name);
    this.#unpacked.set(meter.name, meter);
    cluster.entities.set(meter.serial, meter);
    cluster.packedMeterCount--;
    return meter;
  }

  #packIdle(): void {
    const { cluster } = this.#partition;
    const idle = [...this.#unpacked.values()].filter((meter) => !meter.journaled && meter.allocated === undefined);
    this.#packed.addAll(idle.map(({ name, serial, settledAt, accrued }) => [name, serial, settledAt, ...accrued]));
    for (const { name, serial } of idle) {
      this.#unpacked.delete(name);
      cluster.entities.delete(serial);
      this.#highestPackedSerial = Math.max(this.#highestPackedSerial, serial);
    }
    cluster.packedMeterCount += idle.length;
    this.#packAtSize = unpackedMin + 2 * this.#unpacked.size;
  }
}
