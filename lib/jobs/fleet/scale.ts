import type { NodeBody } from '../../api/bodies.ts';
import { type RestReader, unlessMissing } from '../../client/rest.ts';
import type { HostSummary } from '../bodies.ts';
import type { FleetHosts } from '../open-hosts.ts';
import type { Absences } from './absences.ts';
import type { Groups } from './groups.ts';
import type { Fleet, FleetPlan, FleetSettings, Host } from './model.ts';
import { planFleets } from './plan.ts';

export interface ScalerPorts {
  readonly groups: Groups;
  readonly hosts: FleetHosts;
  readonly absences: Absences;
  readonly scheduler: Pick<RestReader, 'get' | 'demand'>;
}

const nodesPerPage = 1000;

/** Looks, plans and acts, once. Returns the plans that changed something. */
export async function scaleFleets(
  ports: ScalerPorts,
  settings: readonly FleetSettings[],
  now: number,
): Promise<FleetPlan[]> {
  // The demand is read last. A host that joins meanwhile then counts twice, which buys too little
  // until the next run; in the other order it would not count at all, and be bought again.
  const summaries = await ports.hosts.list();
  const nodes = await readNodes(ports.scheduler);
  const fleets = await ports.groups.read(settings);
  // The cluster is not registered until its first job or agent.
  const demand = (await unlessMissing(ports.scheduler.demand())) ?? { shapes: [], idleNodes: [] };

  const hosts = summaries.map((summary) => hostOf(summary, nodes.get(summary.name)));
  const joined = new Set(hosts.map(({ name }) => name));
  const absent = fleets.flatMap(({ instances }) => instances).filter((id) => !joined.has(id));
  const absentSince = await ports.absences.note(absent, now);
  const plans = planFleets({ now, fleets, hosts, absentSince, demand });
  const outcomes = await Promise.allSettled(
    fleets.flatMap((fleet) =>
      plans.filter((plan) => plan.groupName === fleet.groupName).map((plan) => act(ports, fleet, plan)),
    ),
  );
  // One group's trouble has not kept the others from scaling.
  const failures = outcomes.flatMap((outcome) => (outcome.status === 'rejected' ? [outcome.reason] : []));
  if (failures.length > 0) throw new AggregateError(failures, `could not scale: ${failures.join('; ')}`);
  return outcomes.flatMap((outcome) => (outcome.status === 'fulfilled' && outcome.value) || []);
}

async function readNodes(scheduler: ScalerPorts['scheduler']): Promise<Map<string, NodeBody>> {
  const nodes = new Map<string, NodeBody>();
  const query = new URLSearchParams({ summary: '', limit: String(nodesPerPage) });
  for (;;) {
    const page = (await unlessMissing(scheduler.get<NodeBody[]>(`/partition/default/nodes?${query}`))) ?? [];
    for (const node of page) {
      nodes.set(node.nodeID, node);
      query.set('after', node.nodeID);
    }
    if (page.length < nodesPerPage) return nodes;
  }
}

function hostOf({ name, state, resources, labels }: HostSummary, node: NodeBody | undefined): Host {
  const activeState = node?.schedulable ? 'ready' : 'joining';
  return {
    name,
    resources,
    labels: node?.attributes ?? labels,
    state: state === 'active' ? activeState : state,
    // A late placement on a drained host is handed back, not run.
    isBusy: state !== 'drained' && (node?.allocationCount ?? 0) > 0,
  };
}

async function act({ groups, hosts }: ScalerPorts, fleet: Fleet, plan: FleetPlan): Promise<FleetPlan | undefined> {
  for (const name of plan.undrain) await hosts.undrain(name);
  for (const name of plan.drain) await hosts.drain(name);
  let desired = fleet.desired;
  for (const id of plan.end) {
    const replace = desired <= plan.desired;
    await groups.end(id, { replace });
    if (!replace) desired -= 1;
  }
  if (desired !== plan.desired) await groups.resize(fleet.groupName, plan.desired);
  const isChange =
    plan.desired !== fleet.desired || [plan.undrain, plan.drain, plan.end].some((names) => names.length > 0);
  return isChange ? plan : undefined;
}
