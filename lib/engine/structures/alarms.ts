import { Heap } from './heap.ts';

export interface Alarmed<T extends Alarmed<T>> {
  alarm: Alarm<T> | undefined;
  /** Its index among the alarm's subjects. */
  alarmSlot: number;
}

export interface Alarm<T extends Alarmed<T>> {
  readonly at: number;
  readonly subjects: T[];
  readonly owner: Alarms<T>;
  slot: number;
}

/** Deadlines for subjects that come in batches. Those due together share one alarm, and so keep no order. */
export class Alarms<T extends Alarmed<T>> {
  readonly #byTime = new Map<number, Alarm<T>>();
  readonly #heap = new Heap<Alarm<T>>((a, b) => a.at - b.at);

  get nextAt(): number {
    return this.#heap.top?.at ?? Infinity;
  }

  /** Replaces the subject's alarm, which may belong to other alarms. A time of Infinity only cancels it. */
  set(subject: T, at: number): void {
    const current = subject.alarm;
    if (current !== undefined) {
      if (current.at === at && current.owner === this) return;
      current.owner.#cancel(subject, current);
    }
    if (at === Infinity) return;
    const alarm = this.#byTime.get(at) ?? this.#open(at);
    subject.alarm = alarm;
    subject.alarmSlot = alarm.subjects.push(subject) - 1;
  }

  /** Cancels the earliest alarm if it is due, and returns its subjects. */
  takeDue(now: number): readonly T[] | undefined {
    const alarm = this.#heap.top;
    if (alarm === undefined || alarm.at > now) return undefined;
    this.#close(alarm);
    for (const subject of alarm.subjects) subject.alarm = undefined;
    return alarm.subjects;
  }

  #cancel(subject: T, alarm: Alarm<T>): void {
    const last = alarm.subjects.pop() as T;
    last.alarmSlot = subject.alarmSlot;
    if (last !== subject) alarm.subjects[subject.alarmSlot] = last;
    subject.alarm = undefined;
    if (alarm.subjects.length === 0) this.#close(alarm);
  }

  #open(at: number): Alarm<T> {
    const alarm: Alarm<T> = { at, subjects: [], owner: this, slot: 0 };
    this.#byTime.set(at, alarm);
    this.#heap.add(alarm);
    return alarm;
  }

  #close(alarm: Alarm<T>): void {
    this.#byTime.delete(alarm.at);
    this.#heap.remove(alarm);
  }
}
