import { type Ask, compareAsks } from '../applications/ask.ts';
import type { Shape } from '../resources/shape.ts';
import { ArrivalQueue } from '../structures/arrival-queue.ts';
import { Entry, OrderedSet } from '../structures/ordered-set.ts';
import { type Crowd, enrol } from './crowds.ts';
import type { Bed } from './waitlist.ts';

/** What a visit to a waiting ask could achieve. These are also its flags in the agenda. */
export enum Prospect {
  /** A placement, if a node has room. */
  placement = 0,
  /** It has never been looked at. It will be, whatever its shape, so it needs no line. This is `ALWAYS`. */
  firstVisit = 1,
  /** Something that needs no free room: a preemption, a claim on its required node, a gang's search. */
  attention = 2,
  /** A placement, or else a reservation. */
  reservation = 4,
}

/** Asks of one application with one shape and prospect. If the first cannot run, none can, so only it is tried. */
export class Line {
  readonly owner: Lines;
  readonly key: Shape | Ask;
  readonly prospect: Prospect;
  readonly asks: ArrivalQueue<Ask> = new ArrivalQueue(compareAsks);
  readonly entry = new Entry<Line>(this);
  head: Ask;
  bed: Bed<Line> | undefined = undefined;
  crowd: Crowd | undefined = undefined;
  /** The next line with the same key. */
  next: Line | undefined = undefined;

  constructor(owner: Lines, key: Shape | Ask, prospect: Prospect, head: Ask) {
    this.owner = owner;
    this.key = key;
    this.prospect = prospect;
    this.head = head;
    this.entry.need = head.shape.vector;
  }

  /** The crowd whose want of a node it shares. */
  get rightfulCrowd(): Crowd | undefined {
    const { prospect, head } = this;
    if (head.gang !== undefined || prospect === Prospect.attention) return undefined;
    return prospect === Prospect.reservation ? head.shape.reservationCrowd : head.shape.roomCrowd;
  }
}

const compareLines = (a: Line, b: Line): number => compareAsks(a.head, b.head);

/** One application's lines, those that are awake in the order of their first asks. */
export class Lines {
  readonly order: OrderedSet<Line> = new OrderedSet(compareLines);
  /** The first line of each key. Most applications have one key at a time, which needs no table. */
  #usual: Line | undefined = undefined;
  #others: Map<Shape | Ask, Line> | undefined = undefined;

  add(ask: Ask, prospect: Prospect): void {
    // Gang members of one shape may still differ in where they can go.
    const key = ask.gang ? ask : ask.shape;
    const first = this.#first(key);
    let line = first;
    while (line !== undefined && line.prospect !== prospect) line = line.next;
    if (line === undefined) {
      line = new Line(this, key, prospect, ask);
      line.next = first;
      this.#setFirst(key, line);
    }
    ask.line = line;
    if (line.asks.add(ask) && line.asks.top === ask) this.wake(line);
  }

  remove(ask: Ask): void {
    const { line } = ask;
    if (line === undefined) return;
    line.asks.remove(ask);
    ask.line = undefined;
    if (line.asks.top === undefined) this.#close(line);
    else if (line.head === ask) this.wake(line);
  }

  sleep(line: Line, bed: Bed<Line>): void {
    line.entry.set?.remove(line.entry);
    line.bed = bed;
    bed.add(line);
  }

  wake(line: Line): void {
    const { entry } = line;
    line.bed?.delete(line);
    line.bed = undefined;
    line.head = line.asks.top as Ask;
    if (this.order.root === entry && entry.left === undefined && entry.right === undefined) return;
    entry.set?.remove(entry);
    entry.flags = line.prospect | enrol(line, line.rightfulCrowd);
    this.order.add(entry);
  }

  #close(line: Line): void {
    line.entry.set?.remove(line.entry);
    line.bed?.delete(line);
    enrol(line, undefined);
    let before = this.#first(line.key);
    if (before === line) this.#setFirst(line.key, line.next);
    while (before !== undefined && before.next !== line) before = before.next;
    if (before) before.next = line.next;
  }

  #first(key: Shape | Ask): Line | undefined {
    return this.#usual?.key === key ? this.#usual : this.#others?.get(key);
  }

  #setFirst(key: Shape | Ask, line: Line | undefined): void {
    if (this.#usual ? this.#usual.key === key : !this.#others?.has(key)) {
      this.#usual = line;
    } else if (line) {
      this.#others ??= new Map();
      this.#others.set(key, line);
    } else {
      this.#others?.delete(key);
    }
  }
}
