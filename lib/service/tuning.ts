import { limits } from '../protocol/limits.ts';

/** Sizes and times that trade cost against speed. No promise depends on them, and they are not stored. */
export const defaultTuning = {
  /** With its keys and attributes, a chunk stays under DynamoDB's 400 KB. */
  chunkBytes: 300_000,
  snapshotWeightMin: 1_000_000,
  /** Node and infra handlers leave a state that weighs more than this to the cycle. */
  smallStateWeight: 2_000_000,
  replyMessageBytes: limits.replyMessageBytes as number,

  /** The allocation handler leaves a longer batch of requests to the cycle, so that the two work side by side. */
  directLengthMax: 20_000,
  /** A cluster that is charged more takes seconds to load. Only the cycle schedules it, and stores an overview for REST. */
  largeMemoryBytes: 260_000_000,
  overviewIntervalMs: 10_000,

  /** An entry of this weight holds hundreds of decisions. */
  floodWeight: 8000,
  itemsPerSlice: 5000,
  decisionsPerSlice: 5000,
  /** How many items not yet ingested a REST read lays over the state. */
  overlayItems: 20_000,

  leaseMs: 10_000,
  /**
   * An idle cycle looks at the lanes every `pollMs`, or sooner just after much work. It stops after `lingerMs`, or after
   * `pollMs` if the allocation handler could have done its last few slices of work.
   */
  pollMs: 20,
  lingerMs: 100,
  /** How long a handler gives a woken cycle to show up before it ingests by itself. */
  cycleStartWaitMs: 1500,
  registrationWaitMs: 5000,
  retryMs: 5000,
  /** How long scheduling rests after it has thrown. */
  pauseMs: 30_000,
  /** The schedule's runs can be this far apart, so a nearer deadline needs a wake of its own. */
  wakeHorizonMs: 120_000,

  demandIntervalMs: 2000,
  usageIntervalMs: 10_000,
  /** In a steady trickle, how long a changed gauge may wait for a request to carry it out, before the cycle is woken. */
  gaugeWaitMsMax: 12_000,
};

export type Tuning = Readonly<typeof defaultTuning>;
