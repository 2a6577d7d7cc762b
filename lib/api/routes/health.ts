import { quote } from '../../protocol/describe.ts';
import type { HealthBody } from '../bodies.ts';
import { type Call, partitionsOf } from '../lookup.ts';
import { readFlag } from '../query.ts';

const problemsShown = 5;

export function getHealth(call: Call): HealthBody {
  const { engine, cycleProblem, request } = call;
  const overfilled = partitionsOf(call)
    .flatMap(({ nodesById }) => nodesById)
    .filter(({ available }) => available.some((amount) => amount < 0));
  const HealthChecks = [
    checkCycle(cycleProblem),
    check(
      'Node capacity',
      'No node holds more than its capacity',
      overfilled.map(({ id }) => `node ${quote(id)} holds more than its capacity`),
    ),
    checkMemory(call),
  ];
  // The recount takes time in proportion to the cluster, so it is not for every poll.
  if (readFlag(request, 'audit')) HealthChecks.push(check('Books', 'Every total equals its recount', engine.audit()));
  return verdictOf(HealthChecks);
}

/** Brings an earlier answer up to date on the cycle. */
export function withCycleProblem({ HealthChecks }: HealthBody, cycleProblem: string | undefined): HealthBody {
  return verdictOf([checkCycle(cycleProblem), ...HealthChecks.slice(1)]);
}

function verdictOf(HealthChecks: HealthBody['HealthChecks']): HealthBody {
  return { Healthy: HealthChecks.every(({ Succeeded }) => Succeeded), HealthChecks };
}

function checkCycle(problem: string | undefined): HealthBody['HealthChecks'][number] {
  return check('Scheduling cycle', 'The cycle takes in requests and schedules', problem ? [problem] : []);
}

function checkMemory({ engine }: Call): HealthBody['HealthChecks'][number] {
  const { memoryLimit } = engine.cluster;
  const isFull = engine.memoryCharged() >= memoryLimit.bytes;
  const problems = isFull ? [`new work is rejected: ${memoryLimit.refusal('the cluster')}`] : [];
  return check('Memory', 'The cluster has room for new work', problems);
}

function check(Name: string, Description: string, problems: readonly string[]): HealthBody['HealthChecks'][number] {
  if (problems.length === 0) return { Name, Succeeded: true, Description };
  const more = problems.length > problemsShown ? `; and ${problems.length - problemsShown} more` : '';
  return { Name, Succeeded: false, Description, DiagnosisMessage: problems.slice(0, problemsShown).join('; ') + more };
}
