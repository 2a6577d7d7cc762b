import { type Ask, Flag } from '../applications/ask.ts';
import { obtain } from '../structures/collections.ts';
import { Heap } from '../structures/heap.ts';
import { Entry, OrderedSet } from '../structures/ordered-set.ts';
import { compareSeniority, type Gang, type Roster } from './gang.ts';

/** It has evicted others for the nodes that it holds. */
export function hasPaid({ leader }: Roster): boolean {
  return leader.has(Flag.triggered) && leader.has(Flag.holding);
}

/** The complete gangs that have waited long enough to hold nodes. Peers need the same of the same leaf. */
export class OverdueGangs {
  readonly peers = new Map<string, OrderedSet<Roster>>();
  readonly #byLeader = new Map<Ask, { readonly key: string; readonly entry: Entry<Roster> }>();

  get size(): number {
    return this.#byLeader.size;
  }

  has(leader: Ask): boolean {
    return this.#byLeader.has(leader);
  }

  hasGang({ roster }: Gang): boolean {
    return roster !== undefined && this.has(roster.leader);
  }

  add(roster: Roster): void {
    const { leader, signature } = roster;
    const { queue, progress } = leader.application;
    this.delete(leader);
    // Its turn is where its application chooses a group, so until then it must not be passed over.
    const key = progress.trackedGroup === undefined ? `${leader.serial}` : `${queue.serial} ${signature}`;
    const entry = new Entry(roster);
    obtain(this.peers, key, () => new OrderedSet(compareSeniority)).add(entry);
    this.#byLeader.set(leader, { key, entry });
  }

  delete(leader: Ask): void {
    const listed = this.#byLeader.get(leader);
    if (listed === undefined) return;
    const peers = listed.entry.set as OrderedSet<Roster>;
    peers.remove(listed.entry);
    if (peers.root === undefined) this.peers.delete(listed.key);
    this.#byLeader.delete(leader);
  }
}

function ownerKey({ leader, signature }: Roster): string {
  const { queue, spec, progress } = leader.application;
  return (
    JSON.stringify([
      queue.serial,
      spec.user,
      progress.trackedGroup === undefined ? leader.serial : progress.trackedGroup,
    ]) + signature
  );
}

interface Turn {
  readonly roster: Roster;
  readonly peers: OrderedSet<Roster> | undefined;
  slot: number;
}

/** One pass over the gangs that hold nodes or are overdue: those that have paid first, then by seniority. */
export class SeniorityWalk {
  readonly #holders: ReadonlySet<Roster>;
  readonly #turns = new Heap<Turn>((a, b) => compareSeniority(a.roster, b.roster));
  readonly #passedOver: OrderedSet<Roster>[] = [];
  /** Owners and needs whose gangs are left out. */
  readonly #refused = new Set<string>();
  #current: Turn | undefined = undefined;

  constructor(holds: Iterable<Gang>, overdue: OverdueGangs) {
    this.#holders = new Set([...holds].flatMap(({ roster }) => roster ?? []));
    for (const peers of overdue.peers.values()) this.#queue(peers.first(() => true)?.item, peers);
  }

  *[Symbol.iterator](): Iterator<Roster> {
    const paid = [...this.#holders].filter(hasPaid);
    for (const roster of this.#holders) if (!hasPaid(roster)) this.#queue(roster, undefined);
    yield* paid.sort(compareSeniority);
    for (let turn = this.#turns.top; turn !== undefined; turn = this.#turns.top) {
      this.#turns.remove(turn);
      this.#current = turn;
      if (!turn.peers || !this.#isLeftOut(turn.roster)) yield turn.roster;
      if (turn.peers && this.#passedOver.at(-1) !== turn.peers) this.#queueNext(turn.peers, turn.roster);
    }
  }

  /** Leaves out the current gang's junior peers, but for those that hold nodes. */
  passOverPeers(): void {
    if (this.#current?.peers) this.#passedOver.push(this.#current.peers);
  }

  /** As `passOverPeers`, for those of the same user and group. */
  passOverOwner(): void {
    if (this.#current?.peers) this.#refused.add(ownerKey(this.#current.roster));
  }

  /** Gives those left out their turns again, from the current gang on. */
  recall(): void {
    const roster = this.#current?.roster;
    this.#refused.clear();
    if (roster) for (const peers of this.#passedOver.splice(0)) this.#queueNext(peers, roster);
  }

  /** A holder has a turn of its own. */
  #isLeftOut(roster: Roster): boolean {
    return this.#holders.has(roster) || (this.#refused.size > 0 && this.#refused.has(ownerKey(roster)));
  }

  #queueNext(peers: OrderedSet<Roster>, after: Roster): void {
    this.#queue(peers.first(({ item }) => compareSeniority(after, item) < 0)?.item, peers);
  }

  #queue(roster: Roster | undefined, peers: Turn['peers']): void {
    if (roster) this.#turns.add({ roster, peers, slot: 0 });
  }
}
