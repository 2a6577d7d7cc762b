import type { Command } from '../../engine/engine.ts';
import type { Lane } from '../../protocol/values.ts';
import { inParallel } from '../../store/bulk.ts';
import { recordsOf, type StoredEntry } from '../../store/entry.ts';
import type { ClusterLink, Heads } from '../cluster-link.ts';
import { epochMismatch } from '../epochs.ts';
import { requestKey } from '../lanes/id-window.ts';
import { LaneRecords, type Step } from '../lanes/records.ts';
import type { Refusal } from '../lanes/rules.ts';
import type { Progress } from './progress.ts';
import type { StateModel } from './state-model.ts';

const entriesPerRead: Readonly<Record<Lane, number>> = { infra: 256, node: 256, allocation: 32 };

/** The next thing to ingest: one step, or the passing of a repeated request or of an entry that has none. */
export interface PendingStep {
  readonly lane: Lane;
  readonly entry: LaneRecords;
  readonly index: number;
  readonly step: Step | undefined;
}

/** The lanes' entries that are not yet in the state. */
export class Backlog {
  readonly #link: ClusterLink;
  readonly #lanes: readonly Lane[];
  readonly #fetched: Record<Lane, StoredEntry[]> = { infra: [], node: [], allocation: [] };
  readonly #opened: Partial<Record<Lane, { readonly sequence: number; readonly entry: LaneRecords }>> = {};

  /** Of two lanes with work ready, the one that comes first in `lanes` goes first. */
  constructor(link: ClusterLink, lanes: readonly Lane[]) {
    this.#link = link;
    this.#lanes = lanes;
  }

  /** Reads ahead in each lane whose next entry is not at hand. */
  async fill(heads: Heads, { positions }: Progress): Promise<void> {
    await inParallel(this.#lanes, async (lane) => {
      const next = positions[lane].entries + 1;
      if (this.#find(lane, next)) return;
      this.#fetched[lane] = await this.#link.streams[lane].read(heads[lane], next, entriesPerRead[lane]);
    });
  }

  next({
    progress: { positions },
    appliedDirectly,
  }: Pick<StateModel, 'progress' | 'appliedDirectly'>): PendingStep | undefined {
    for (const lane of this.#lanes) {
      const { entries, steps: index } = positions[lane];
      const entry = this.#open(lane, entries + 1);
      if (!entry || entry.note.seen.infra > positions.infra.entries || entry.note.seen.node > positions.node.entries) {
        continue;
      }
      const step = index < entry.stepCount ? entry.step(index) : undefined;
      const isRepeat = lane === 'allocation' && step && appliedDirectly.has(requestKey(step.id, step.messageID));
      return { lane, entry, index, step: isRepeat ? undefined : step };
    }
    return undefined;
  }

  #find(lane: Lane, sequence: number): StoredEntry | undefined {
    const fetched = this.#fetched[lane];
    return fetched[sequence - (fetched[0]?.sequence ?? 0)];
  }

  #open(lane: Lane, sequence: number): LaneRecords | undefined {
    if (this.#opened[lane]?.sequence !== sequence) {
      const stored = this.#find(lane, sequence);
      this.#opened[lane] = stored && { sequence, entry: new LaneRecords(recordsOf(stored)) };
    }
    return this.#opened[lane]?.entry;
  }
}

/** What the step comes to, now that it is known which registrations and reloads came before it. */
export function commandOf(
  { lane, step }: PendingStep,
  { registration }: Progress,
): { command?: Command; refusal?: Refusal } {
  if (step?.refusal !== undefined) return { refusal: { reason: step.refusal } };
  if (!step?.command) return {};
  const { command, sentAt } = step;
  if (command.type === 'Nodes') {
    // A node that was accepted into a partition while it was being removed or wiped goes with that partition.
    const [then, now] = [new Map(step.registration?.generations), new Map(registration.generations)];
    const nodes = command.nodes.filter(({ partition }) => then.get(partition) === now.get(partition));
    return nodes.length > 0 ? { command: { type: 'Nodes', nodes } } : {};
  }
  const epoch = 'epoch' in command ? command.epoch : undefined;
  const refusal = lane === 'allocation' ? epochMismatch(registration, { epoch, sentAt }) : undefined;
  return refusal ? { refusal } : { command };
}

/** Moves past the step, and tells whether that ends its entry. */
export function advancePast({ lane, entry, index, step }: PendingStep, progress: Progress): boolean {
  if (lane === 'infra' && step?.registration) progress.registration = step.registration;
  const position = progress.positions[lane];
  position.steps = index + 1;
  if (position.steps < entry.stepCount) return false;
  position.entries++;
  position.steps = 0;
  if (lane !== 'allocation') progress.messages[lane] = entry.note.messages;
  return true;
}

/** Roughly how much work the step is. */
export function itemsIn({ step }: PendingStep): number {
  const lists: unknown[] = Object.values(step?.command ?? {});
  return lists.reduce<number>((sum, list) => sum + (Array.isArray(list) ? list.length : 0), 1);
}
