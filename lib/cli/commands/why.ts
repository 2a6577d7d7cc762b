import type { Command } from 'commander';
import type { ApplicationBody, ExplanationBody } from '../../api/bodies.ts';
import { explainJob } from '../../jobs/cli/why.ts';
import { addExamples, addPartitionOptions, openCluster, type PartitionOptions } from '../cluster.ts';
import { counted, harmless } from '../table.ts';

const keysShown = 3;

export function define(command: Command): void {
  command.description('Say why a job or an application waits.').argument('<id>', 'a job id or an application id');
  addExamples(addPartitionOptions(command), 'why train-42', 'why etl --rm gpus --stack Fairlead --json').action(run);
}

async function run(id: string, options: PartitionOptions): Promise<void> {
  const job = (options.rm ?? 'jobs') === 'jobs' ? await explainJob(id, options) : undefined;
  if (job) {
    console.log(options.json ? JSON.stringify(job.json) : job.text);
    return;
  }
  const cluster = await openCluster(options);
  const path = `${await cluster.partitionPath(options.partition)}/application/${encodeURIComponent(id)}`;
  if (options.json) {
    console.log(await cluster.text(`${path}/explain`));
    return;
  }
  const application = await cluster.get<ApplicationBody>(`${path}?summary`);
  const explanation = await cluster.get<ExplanationBody>(`${path}/explain?limit=${keysShown}`);
  console.log(describe(application, explanation).map(harmless).join('\n'));
}

function describe(application: ApplicationBody, { waiting }: ExplanationBody): string[] {
  const { applicationID, applicationState, queueName, allocationCount = 0 } = application;
  const heading = `${applicationID} is ${applicationState} in ${queueName}, with ${counted(allocationCount, 'allocation')}.`;
  if (waiting.length === 0) return [heading, 'None of its asks is waiting.'];
  return [
    heading,
    ...waiting.flatMap(({ allocationKeys, count = allocationKeys.length, reason, message }) => [
      `${counted(count, 'ask')} waiting (${allocationKeys.join(', ')}${count > allocationKeys.length ? ', …' : ''})`,
      `  ${reason}: ${message}`,
    ]),
  ];
}
