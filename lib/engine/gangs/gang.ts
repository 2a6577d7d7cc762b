import { groupBy } from '../../group-by.ts';
import type { Application } from '../applications/application.ts';
import { type Ask, compareAsks, Flag } from '../applications/ask.ts';
import type { Node } from '../nodes/node.ts';
import { sumOf, type Vector } from '../resources/vector.ts';

export interface GangSpec {
  readonly name: string;
  readonly size: number;
  readonly same?: string;
}

/** A gang that is all there and waits to be placed. */
export interface Roster {
  /** In ask order. The first stands for the gang in the agenda. */
  readonly members: readonly Ask[];
  readonly leader: Ask;
  readonly need: Vector;
  /** When its last member arrived. */
  readonly since: number;
  /** Gangs with equal signatures need the same of the nodes. */
  readonly signature: string;
}

/** An atomic gang. Everything about it follows from its members' records. */
export class Gang {
  readonly application: Application;
  readonly spec: GangSpec;
  readonly waiting = new Set<Ask>();
  /** Placed members that have not been preempted. */
  readonly running = new Set<Ask>();
  /** Waiting members that have a node kept for them. */
  holdingMembers = 0;
  /** Its hold has been found sound, and neither its members nor its nodes have changed since. */
  isHoldSound = false;
  #roster: Roster | undefined = undefined;

  constructor(application: Application, spec: GangSpec) {
    this.application = application;
    this.spec = spec;
  }

  get isRunning(): boolean {
    return this.running.size > 0;
  }

  get roster(): Roster | undefined {
    if (this.isRunning || this.waiting.size < this.spec.size) return undefined;
    if (!this.#roster) {
      const members = [...this.waiting].sort(compareAsks);
      const since = members.reduce((latest, member) => Math.max(latest, member.createdAt), -Infinity);
      const need = sumOf(members.map(({ shape }) => shape.vector));
      const counts = [...groupBy(members, ({ shape }) => shape)].map(([{ key }, asks]) => `${asks.length} ${key}`);
      const signature = JSON.stringify([this.spec.same, counts.sort()]);
      this.#roster = { members, leader: members[0] as Ask, need, since, signature };
    }
    return this.#roster;
  }

  membersChanged(): void {
    this.#roster = undefined;
    this.isHoldSound = false;
  }

  /** The value of `gang-same` that a replacement's node must have. Undefined if any will do. */
  get agreedValue(): string | undefined {
    const { same } = this.spec;
    if (same === undefined) return undefined;
    let eldest: Ask | undefined;
    for (const member of this.running) if (!eldest || member.serial < eldest.serial) eldest = member;
    return eldest?.node?.attribute(same);
  }

  /** Tests whether a replacement may go to a node. Undefined if it may go anywhere. */
  agreement(): ((node: Node) => boolean) | undefined {
    const { same } = this.spec;
    if (same === undefined) return undefined;
    const value = this.agreedValue;
    return (node) => (value === undefined ? node.attribute(same) !== undefined : node.attribute(same) === value);
  }
}

/** It has evicted others for the nodes that it holds. */
export function hasPaid({ leader }: Roster): boolean {
  return leader.has(Flag.triggered) && leader.has(Flag.holding);
}

/** Who yields to whom: higher priority first, then the longer wait. */
export function compareSeniority(a: Roster, b: Roster): number {
  return b.leader.priority - a.leader.priority || a.since - b.since || a.leader.serial - b.leader.serial;
}
