// The standard workloads, as scenario lines. Each is the same on every run.
const GiB = 2 ** 30;
const itemsPerMessage = 500;

export const rmID = 'rm-1';

export interface Line {
  type: string;
  body: object;
  hold?: true;
}

type Amounts = Record<string, number>;

export const times = <T>(count: number, make: (index: number) => T) =>
  Array.from({ length: Math.round(count) }, (_, i) => make(i));

/** In protobuf's form, which is what generated clients send. */
function wire(amounts: Amounts) {
  return {
    resources: Object.fromEntries(Object.entries(amounts).map(([type, value]) => [type, { value: `${value}` }])),
  };
}

/** All but the last message are held, so that `simulate` schedules once everything competes. */
function inMessages<T>(type: string, items: T[], bodyOf: (part: T[]) => object): Line[] {
  const count = Math.ceil(items.length / itemsPerMessage);
  return times(count, (index) => ({
    type,
    body: { rmID, ...bodyOf(items.slice(index * itemsPerMessage, (index + 1) * itemsPerMessage)) },
    ...(index < count - 1 && { hold: true }),
  }));
}

export function configuration(queues: object[], partition: object = {}) {
  return JSON.stringify({
    partitions: [{ name: 'default', ...partition, queues: [{ name: 'root', submitacl: '*', queues }] }],
  });
}

export function register(queues: object[], partition?: object): Line[] {
  return [{ type: 'RegisterResourceManagerRequest', body: { rmID, config: configuration(queues, partition) } }];
}

export function nodes(count: number, sizeOf: (index: number) => Amounts, prefix = 'node') {
  const items = times(count, (i) => ({
    nodeID: `${prefix}-${i}`,
    action: 'CREATE',
    schedulableResource: wire(sizeOf(i)),
  }));
  return inMessages('NodeRequest', items, (part) => ({ nodes: part }));
}

export function applications(count: number, queueOf: (index: number) => string) {
  const items = times(count, (i) => ({
    applicationID: `app-${i}`,
    queueName: queueOf(i),
    ugi: { user: `user${i % 50}`, groups: ['eng'] },
  }));
  return inMessages('ApplicationRequest', items, (part) => ({ new: part }));
}

interface Run {
  from?: number;
  count: number;
  /** Asks are dealt out to this many applications in turn. */
  owners: number;
}

const identities = ({ from = 0, count, owners }: Run) =>
  times(count, (i) => ({ allocationKey: `ask-${from + i}`, applicationID: `app-${(from + i) % owners}` }));

export function asks(run: Run, sizeOf: (index: number) => Amounts) {
  const items = identities(run).map((identity, i) => ({ ...identity, resourcePerAlloc: wire(sizeOf(i)) }));
  return inMessages('AllocationRequest', items, (part) => ({ allocations: part }));
}

export function releases(run: Run) {
  const items = identities(run).map((identity) => ({ ...identity, terminationType: 'STOPPED_BY_RM' }));
  return inMessages('AllocationRequest', items, (part) => ({ releases: { allocationsToRelease: part } }));
}

const guaranteed = (amounts: Amounts) => ({ resources: { guaranteed: amounts } });

export const organisations = times(10, (org) => ({
  name: `org${org}`,
  ...guaranteed({ vcore: 2000 + 200 * org }),
  queues: times(20, (team) => ({ name: `team${team}`, ...guaranteed({ vcore: 50 + team }) })),
}));
const teamOf = (app: number) => `root.org${app % 10}.team${Math.floor(app / 10) % 20}`;
const mixedMachine = (index: number) => ({
  vcore: index % 2 ? 64_000 : 32_000,
  memory: [128, 256, 384][index % 3] * GiB,
});
const shape = (kind: number) => ({ vcore: 500 + 500 * (kind % 6), memory: (1 + ((5 * kind) % 8)) * GiB });
/** Spreads consecutive numbers evenly and without a short period. */
const scatter = (index: number) => Math.imul(index + 1, 0x9e3779b1) >>> 11;

export interface Workload {
  lines: Line[];
  askCount: number;
  /** How many placements a correct scheduler makes. */
  placements: number;
}

export const workloads = {
  /** Two applications; all nodes alike and all asks alike. */
  flat(scale: number): Workload {
    const count = 50_000 * scale;
    const lines = [
      ...register([
        { name: 'a', ...guaranteed({ memory: 100_000, vcore: 10_000 }) },
        { name: 'b', ...guaranteed({ memory: 1_000_000, vcore: 10_000 }) },
      ]),
      ...nodes(5000 * scale, () => ({ memory: 110, vcore: 11 })),
      ...applications(2, (app) => (app ? 'root.b' : 'root.a')),
      ...asks({ count, owners: 2 }, () => ({ memory: 10, vcore: 1 })),
    ];
    return { lines, askCount: count, placements: count };
  },

  /** 200 teams and 2,000 applications, each with one of 12 shapes. */
  tenants(scale: number): Workload {
    const [count, owners] = [100_000 * scale, 2000 * scale];
    const lines = [
      ...register(organisations),
      ...nodes(5000 * scale, mixedMachine),
      ...applications(owners, teamOf),
      ...asks({ count, owners }, (ask) => shape((ask % owners) % 12)),
    ];
    return { lines, askCount: count, placements: count };
  },

  /** Bin packing, where the preferred nodes are those with no room. */
  packed(scale: number): Workload {
    const [count, owners] = [50_000 * scale, 500 * scale];
    const lines = [
      ...register(organisations, { nodesortpolicy: { type: 'binpacking' } }),
      ...nodes(5000 * scale, mixedMachine),
      ...applications(owners, teamOf),
      ...asks({ count, owners }, (ask) => shape(scatter(ask) % 12)),
    ];
    return { lines, askCount: count, placements: count };
  },

  /** A full cluster and five times as much waiting; tasks then finish 100 at a time. */
  backlog(scale: number): Workload {
    const [owners, running, waiting] = [1000 * scale, 20_000 * scale, 100_000 * scale];
    const rounds = Math.min(200, running / 100);
    const task = () => ({ vcore: 4000, memory: 8 * GiB });
    const lines = [
      ...register(organisations),
      ...nodes(1000 * scale, () => ({ vcore: 80_000, memory: 256 * GiB })),
      ...applications(owners, teamOf),
      ...asks({ count: running, owners }, task),
      ...asks({ from: running, count: waiting, owners }, task),
      ...times(rounds, (round) => releases({ from: 100 * round, count: 100, owners })).flat(),
    ];
    return { lines, askCount: running + waiting, placements: running + 100 * rounds };
  },
};
