import type { Command } from 'commander';
import type { HealthBody, PartitionBody } from '../../api/bodies.ts';
import { counted } from '../../counted.ts';
import { formatQuantity } from '../../protocol/quantity.ts';
import { addClusterOptions, addExamples, type ClusterOptions, ClusterReader, readClusterIds } from '../cluster.ts';
import { DeadLetterQueue } from '../dead-letter-queue.ts';
import { Refusal } from '../errors.ts';
import { type Cell, harmless, renderTable } from '../table.ts';
import { openTarget } from '../target.ts';

interface ClusterStatus {
  readonly rmID: string;
  readonly problems: readonly string[];
  readonly partitionsJson: string;
}

export function define(command: Command): void {
  addClusterOptions(
    command.description('Show the health, size and load of every cluster. Exits 1 if one is unhealthy.'),
  );
  addExamples(command, 'status', 'status --stack Fairlead --rm gpus --json').action(run);
}

async function run(options: ClusterOptions): Promise<void> {
  const target = await openTarget(options);
  const rmIDs = options.rm === undefined ? await readClusterIds(target) : [options.rm];
  const clusters: ClusterStatus[] = [];
  for (const rmID of rmIDs) clusters.push(await readStatus(new ClusterReader(target, rmID)));
  // Someone who may only read the API still gets the rest.
  const deadLetters = await new DeadLetterQueue(target).count().catch((error) => {
    if (!(error instanceof Refusal)) throw error;
    console.error(`fairlead: ${error.message}`);
    return null;
  });
  console.log(options.json ? renderJson(clusters, deadLetters) : renderText(clusters, deadLetters));
  if (clusters.some(({ problems }) => problems.length > 0)) process.exitCode = 1;
}

async function readStatus(cluster: ClusterReader): Promise<ClusterStatus> {
  const { HealthChecks } = await cluster.get<HealthBody>('/scheduler/healthcheck');
  const failed = HealthChecks.filter((check) => !check.Succeeded);
  const problems = failed.map((check) => `${check.Name}: ${check.DiagnosisMessage}`);
  return { rmID: cluster.rmID, problems, partitionsJson: await cluster.text('/partitions') };
}

function renderJson(clusters: readonly ClusterStatus[], deadLetters: number | null): string {
  const entries = clusters.map(({ rmID, problems, partitionsJson }) => {
    const fields = JSON.stringify({ rmID, healthy: problems.length === 0, problems }).slice(1, -1);
    return `{${fields},"partitions":${partitionsJson}}`;
  });
  return `{"clusters":[${entries.join(',')}],"deadLetters":${deadLetters}}`;
}

function renderText(clusters: readonly ClusterStatus[], deadLetters: number | null): string {
  const headings = ['CLUSTER', 'PARTITION', 'HEALTH', 'NODES', 'RUNNING APPS', 'ALLOCATIONS', 'WAITING', 'USED'];
  return [
    clusters.length > 0 ? renderTable(headings, clusters.flatMap(rowsOf)) : 'No resource manager has registered yet.',
    ...clusters.flatMap(({ rmID, problems }) => problems.map((problem) => harmless(`${rmID}: ${problem}`))),
    ...(deadLetters ? [`${counted(deadLetters, 'dead letter')}: see \`fairlead dead-letters list\``] : []),
  ].join('\n');
}

function rowsOf({ rmID, problems, partitionsJson }: ClusterStatus): Cell[][] {
  const partitions: PartitionBody[] = JSON.parse(partitionsJson);
  return partitions.map(({ name, totalNodes = 0, applications, totalContainers = 0, pendingAsks = 0, capacity }) => {
    const used = new Map(Object.entries(capacity.usedCapacity ?? {}));
    const shares = Object.entries(capacity.capacity ?? {}).map(
      ([type, total]) => `${type}=${formatQuantity(type, used.get(type) ?? 0)}/${formatQuantity(type, total)}`,
    );
    const health = problems.length > 0 ? 'unhealthy' : 'ok';
    const running = applications?.Running ?? 0;
    return [rmID, name, health, totalNodes, running, totalContainers, pendingAsks, shares.sort().join(' ')];
  });
}
