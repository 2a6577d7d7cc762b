// What a simulation hands to the report. Times are Unix milliseconds on the virtual clock.
import type { ExactAmounts } from '../protocol/values.ts';

/** A queue's figures from `timeMs` until its next sample. Of several at one instant, the last counts. */
export interface UsageSample {
  readonly timeMs: number;
  readonly allocated: ExactAmounts;
  readonly pending: ExactAmounts;
  readonly max?: ExactAmounts | undefined;
  readonly guaranteed?: ExactAmounts | undefined;
}

export interface ReportQueue {
  readonly partition: string;
  /** The full path, such as `root.ml`. Parents and root are listed too. */
  readonly path: string;
  /** In order of time. One is needed only where something changed. */
  readonly samples: readonly UsageSample[];
  /** For each ask that was placed in this very queue, how long it had waited. */
  readonly waitsMs: readonly number[];
  /** For each ask that was still waiting at the end, how long it had waited by then. */
  readonly unplacedWaitsMs: readonly number[];
}

/** One cluster of one scenario file. */
export interface ReportRun {
  readonly name: string;
  readonly startMs: number;
  readonly endMs: number;
  readonly queues: readonly ReportQueue[];
}
