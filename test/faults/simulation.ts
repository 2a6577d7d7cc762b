import { createRuntime } from '../../functions/support/runtime.ts';
import type { ClusterView } from '../../lib/api/source.ts';
import { StoredSource } from '../../lib/service/reader.ts';
import { unpack } from '../../lib/store/packing.ts';
import type { Item } from '../../lib/store/ports.ts';
import { plantBugs } from './bugs.ts';
import { checkPlacements, checkRefusals, checkState, checkStorage } from './checks.ts';
import { Cloud, urls } from './cloud.ts';
import { Random } from './random.ts';
import { refusalOf, Witness } from './witness.ts';
import { Workload } from './workload.ts';

const drainMsMax = 15 * 60_000;
/** A request that kills the cycle has three attempts, and after each the dead cycle's lease of up to 80 s must run out. */
const msPerFatalRequest = 3 * 80_000;
/** Logged errors of any other kind are bugs that the retries would hide. */
const expectedErrors = ['InjectedFault', 'ConflictError', 'GapError'];

/**
 * - `stormy`: faults and bugs.
 * - `calm`: none, and no schedule either, so that a single lost wake shows.
 * - `unattended`: calm, and the cycle is off until the end.
 * - `long`: stormy, and then long enough for storage to show whether it grows.
 */
function kindOf(seed: number) {
  if (seed % 250 === 9) return 'long';
  if (seed % 10 === 3) return 'unattended';
  return seed % 5 === 1 ? 'calm' : 'stormy';
}

/** Small enough that a few dozen requests reach every split, snapshot and clean-up. */
function smallTuning(random: Random) {
  return {
    chunkBytes: random.pick([700, 3000, 300_000]),
    snapshotWeightMin: random.pick([2000, 10_000, 20_000, 1_000_000]),
    replyMessageBytes: random.pick([900, 262_144]),
    itemsPerSlice: random.pick([3, 20, 5000]),
    decisionsPerSlice: random.pick([2, 5000]),
    directLengthMax: random.pick([0, 1000, 20_000, 20_000]),
    largeMemoryBytes: random.pick([80_000, 1e9, 1e9, 1e9]),
    floodWeight: random.pick([2500, 8000, 8000, 8000]),
    lingerMs: random.pick([0, 0, 30]),
  };
}

class Simulation {
  readonly cloud: Cloud;
  readonly witness: Witness;
  readonly #workload: Workload;
  readonly #kind: ReturnType<typeof kindOf>;
  readonly #calm: boolean;
  readonly #snapshotWeightMin: number;
  readonly #reader: StoredSource;

  constructor(seed: number) {
    this.#kind = kindOf(seed);
    this.#calm = this.#kind === 'calm' || this.#kind === 'unattended';
    const tuning = { ...smallTuning(new Random(-seed - 2)), ...(this.#kind === 'long' && { snapshotWeightMin: 3000 }) };
    this.#snapshotWeightMin = tuning.snapshotWeightMin;
    this.cloud = new Cloud({ seed, tuning });
    this.witness = new Witness(this.cloud);
    this.#workload = new Workload(this.witness, this.cloud.random);
    this.#reader = this.#newReader(this.cloud.random.pick([0, 500]));
  }

  async run() {
    const { cloud, witness } = this;
    const { random, weather } = cloud;
    cloud.cycleOn = this.#kind !== 'unattended';
    if (!this.#calm) weather.worsen();
    if (!this.#calm) cloud.startSchedule();
    this.#workload.begin();
    for (let actions = random.between(8, 20); actions > 0; actions--) {
      await this.#pass(random.pick([0, 0, 10, 50, 100, 150, 300, 2500]));
      this.#workload.act(!this.#calm);
      this.#startOutages();
      if (random.chance(0.1)) this.#readSlowly();
    }
    for (let requests = random.pick([0, 0, 4, 8]); requests > 0; requests--) {
      await this.#pass(random.pick([100, 1000, 3000, 15_000]));
      this.#workload.trickle(!this.#calm);
    }
    await this.#pass(random.between(0, 20_000));

    weather.set({});
    cloud.downUntil.clear();
    cloud.cure();
    await this.#drain();
    cloud.cycleOn = true;
    if (this.#kind === 'unattended') cloud.invoke('cycle', {});
    // Bad luck may have cost even the registration.
    if (witness.epoch === 0) this.#workload.begin();
    for (let rounds = this.#kind === 'long' ? 120 : 0; rounds > 0; rounds--) {
      this.#workload.churn();
      await this.#drain();
    }
    await this.#comeToRest();
    await this.#check();
  }

  #newReader(lagMs = 0) {
    const { cloud } = this;
    return new StoredSource(
      createRuntime('api', cloud.environment, cloud.substitutes({ skewMs: 0, lagMs, dead: false })),
    );
  }

  /** A REST reader that races the writers and clean-up. Whatever it is shown must add up. */
  #readSlowly() {
    const { problems, logs } = this.cloud;
    this.#reader
      .read(this.witness.rmID, ({ engine }) => problems.push(...engine.audit()))
      .catch((error) => logs.push({ message: 'a read failed', error }));
  }

  #startOutages() {
    const { weather, downUntil, timeline, random } = this.cloud;
    const outages = [
      ['replyQueueDown', urls.replies],
      ['busDown', 'bus'],
      ['deadLettersDown', urls.deadLetters],
      ['schedulingThrows', random.pick(['scheduling', 'scheduling, fatally'])],
    ] as const;
    for (const [fault, name] of outages) {
      if (random.chance(0.3) && weather.strikes(fault)) downUntil.set(name, timeline.now + random.between(100, 20_000));
    }
  }

  async #pass(ms: number, done = () => false) {
    const { cloud, witness } = this;
    const watch = () => {
      if (this.#calm && cloud.quiet && witness.unsettled > 0) cloud.problems.push('a request waits, and nothing runs');
      if (cloud.problems.length > 0) throw new Error(cloud.problems.join('\n'));
    };
    return cloud.timeline.run(ms, done, watch);
  }

  async #drain() {
    const fatal = [...this.witness.sent.values()].filter(({ copies }) => copies[0].body.includes('bug-kills'));
    const msMax = drainMsMax + fatal.length * msPerFatalRequest;
    if (await this.#pass(msMax, () => this.cloud.quiet && this.witness.unsettled === 0)) return;
    throw new Error(`${this.witness.unsettled} requests are still not settled, long after the last fault`);
  }

  /** Until nothing has been sent for longer than any timer or pause, and a gap in the schedule after it. */
  async #comeToRest() {
    const { witness } = this;
    const heard = () => witness.messages.allocation.length + witness.events.size;
    for (let before = -1, rounds = 0; heard() > before; rounds++) {
      if (rounds === 20) throw new Error('the cluster never comes to rest');
      before = heard();
      await this.#pass(245_000);
      await this.#drain();
    }
  }

  async #check() {
    const { cloud, witness } = this;
    const nodes = this.#workload.nodes.map(({ nodeID, partition }) => ({
      nodeID,
      action: 'UPDATE',
      attributes: { 'si/node-partition': partition },
    }));
    const questions = { probe: witness.send('NodeRequest', { nodes }), resync: witness.send('ResyncRequest', {}) };
    await this.#drain();

    let found: string[] | undefined;
    const look = (view: ClusterView) => [...checkState(witness, view, questions), ...[view.cycleProblem ?? []].flat()];
    this.#newReader()
      .read(witness.rmID, look)
      .catch((error) => [`the stored state cannot be read: ${error.stack}`])
      .then((problems) => {
        found = problems ?? ['the cluster is not stored'];
      });
    await this.#pass(60_000, () => found !== undefined);

    const errors = cloud.logs.map(({ error }) => error as Error | undefined);
    const problems = [
      ...(found ?? ['the stored state was not read in time']),
      ...checkPlacements(witness),
      ...checkRefusals(witness, cloud, this.#calm),
      ...(this.#kind === 'long' ? checkStorage(cloud, witness.rmID, this.#snapshotWeightMin) : []),
      ...errors
        .filter(
          (error) => error && !expectedErrors.includes(error.name) && !/planted|InternalFailure/.test(error.message),
        )
        .map((error) => `an error was logged: ${error?.stack}`),
    ];
    if (problems.length > 0) throw new Error(problems.join('\n'));
  }
}

function isDirectCommit({ pk, sk, data, chunks }: Item) {
  if (!pk.includes('/state/') || !sk.startsWith('entry/') || chunks !== 1) return false;
  const [, note] = unpack(Buffer.from(data as Uint8Array));
  return 'keys' in JSON.parse(note);
}

/** Throws, naming the seed, if a promise is broken. Otherwise it tells what the run went through. */
export async function simulate(seed: number) {
  const simulation = new Simulation(seed);
  const { cloud, witness } = simulation;
  const removeBugs = plantBugs(cloud);
  try {
    await simulation.run();
  } catch (error) {
    const how = `npm run test:faults -- ${seed} 1`;
    throw new Error(`seed ${seed} (${kindOf(seed)}; repeat with ${how}): ${(error as Error).message}`, {
      cause: error,
    });
  } finally {
    removeBugs();
  }
  const responses = witness.bodies('AllocationResponse');
  const placed = new Set(responses.flatMap((body) => body.new ?? []).map(({ allocationKey }) => allocationKey));
  const asks = [...witness.sent.values()].flatMap(({ body }) => body.allocations ?? []);
  const placedWith = (tag: string) => asks.filter((ask) => ask.allocationTags?.[tag] && placed.has(ask.allocationKey));
  const released = responses.flatMap((body) => body.released ?? []);
  const reasons = [...witness.sent.values()].map((sent) => refusalOf(sent)?.reason ?? '');
  return {
    ...Object.fromEntries(cloud.weather.struck),
    calls: cloud.calls.length,
    placements: placed.size,
    gangPlacements: placedWith('fairlead/gang').length,
    selectorPlacements: placedWith('fairlead/selector').length,
    timeouts: released.filter(({ terminationType }) => terminationType === 'TIMEOUT').length,
    preemptions: released.filter(({ terminationType }) => terminationType === 'PREEMPTED_BY_SCHEDULER').length,
    staleRequests: reasons.filter((reason) => reason.startsWith('epoch')).length,
    requestsThatThrew: reasons.filter((reason) => reason.includes('planted')).length,
    requestsThatKilled: reasons.filter((reason) => reason.includes('stopped the function')).length,
    directCommits: cloud.table.items().filter(isDirectCommit).length,
    cleanUps: cloud.calls.filter((call) => call === 'delete').length,
  } as Record<string, number>;
}
