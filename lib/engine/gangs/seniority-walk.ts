import { Heap } from '../structures/heap.ts';
import { compareSeniority, hasPaid, type Roster } from './gang.ts';
import type { Holders } from './holders.ts';
import type { Kin, Overdue, OverdueGangs, Peers } from './overdue.ts';

interface Turn {
  readonly gang: Overdue;
  slot: number;
}

/** One pass over the gangs that hold nodes or are overdue: those that have paid first, then by seniority. */
export class SeniorityWalk {
  /** Junior first. Each has a turn, whatever its peers have shown. */
  readonly #holders = new Set<Roster>();
  readonly #turns = new Heap<Turn>((a, b) => compareSeniority(a.gang.roster, b.gang.roster));
  readonly #turnOf = new Map<Peers, Turn>();
  /** Those of whom some or all are being left out. */
  readonly #thinned = new Set<Peers>();
  readonly #refused = new Set<Kin>();
  #current: Roster | undefined = undefined;
  /** Undefined in a holder's turn. */
  #currentPeer: Overdue | undefined = undefined;

  constructor(holders: Holders, overdue: OverdueGangs) {
    for (let entry = holders.mostJunior; entry !== undefined; entry = entry.next) this.#holders.add(entry.item.roster);
    for (const peers of overdue.peers.values()) this.#queueNext(peers);
  }

  *[Symbol.iterator](): Iterator<Roster> {
    const holders = [...this.#holders];
    const unpaid = holders.filter((roster) => !hasPaid(roster));
    yield* holders.filter(hasPaid).reverse();
    for (;;) {
      const peer = this.#turns.top?.gang;
      const holder = unpaid.at(-1);
      this.#currentPeer = holder && (!peer || compareSeniority(holder, peer.roster) < 0) ? undefined : peer;
      this.#current = this.#currentPeer?.roster ?? unpaid.pop();
      if (!this.#current) return;
      if (this.#currentPeer) this.#queueNext(this.#currentPeer.peers);
      yield this.#current;
    }
  }

  /** Leaves out the current gang's junior peers, but for those that hold nodes. */
  passOverPeers(): void {
    if (!this.#currentPeer) return;
    this.#thinned.add(this.#currentPeer.peers);
    this.#cancelTurn(this.#currentPeer.peers);
  }

  /** As `passOverPeers`, for those of the same user and group. */
  passOverOwner(): void {
    if (!this.#currentPeer) return;
    this.#thinned.add(this.#currentPeer.peers);
    this.#refused.add(this.#currentPeer.kin);
    this.#queueNext(this.#currentPeer.peers);
  }

  /** Gives those left out their turns again, from the current gang on. */
  recall(): void {
    this.#refused.clear();
    for (const peers of this.#thinned) this.#queueNext(peers);
    this.#thinned.clear();
  }

  #queueNext(peers: Peers): void {
    this.#cancelTurn(peers);
    const gang = peers.next(this.#current, this.#refused, (roster) => !this.#holders.has(roster));
    if (!gang) return;
    const turn = { gang, slot: 0 };
    this.#turns.add(turn);
    this.#turnOf.set(peers, turn);
  }

  #cancelTurn(peers: Peers): void {
    const turn = this.#turnOf.get(peers);
    if (turn) this.#turns.remove(turn);
    this.#turnOf.delete(peers);
  }
}
