import type { Lane } from '../../protocol/values.ts';
import type { Model } from '../../store/replica.ts';
import { RecentReplies } from '../recent-replies.ts';
import { allocationRules } from './allocation-rules.ts';
import { IdWindow } from './id-window.ts';
import { InfraRules } from './infra-rules.ts';
import { NodeRules } from './node-rules.ts';
import { type LaneNote, LaneRecords } from './records.ts';
import type { LaneRules } from './rules.ts';

const createRules: Readonly<Record<Lane, () => LaneRules>> = {
  infra: () => new InfraRules(),
  node: () => new NodeRules(),
  allocation: () => allocationRules,
};

/** What a lane's entries add up to. Its snapshot is one line: a note that stands for them all. */
export class LaneModel implements Model {
  readonly rules: LaneRules;
  readonly applied = new IdWindow();
  readonly recent = new RecentReplies();
  messages = 0;
  seen: LaneNote['seen'] = { infra: 0, node: 0 };

  constructor(lane: Lane) {
    this.rules = createRules[lane]();
  }

  remember(note: LaneNote): void {
    for (const key of note.keys) this.applied.add(key);
    this.recent.add(note.settled);
    this.messages = note.messages;
    this.seen = note.seen;
  }

  absorb(records: readonly string[]): void {
    const entry = new LaneRecords(records);
    this.remember(entry.note);
    this.rules.absorb(entry);
  }

  save(): string[] {
    const { messages, seen } = this;
    const lists = { keys: this.applied.save(), settled: this.recent.save() };
    const note: LaneNote = { ...lists, messages, seen, announce: false, rules: this.rules.save() };
    return [JSON.stringify(note)];
  }

  load(line: string): void {
    const note: LaneNote = JSON.parse(line);
    this.remember(note);
    this.rules.restore(note.rules);
  }
}
