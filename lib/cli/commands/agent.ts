import { type Command, Option } from 'commander';
import { type ApiFetch, createApiFetch } from '../../client/rest.ts';
import { runAgent } from '../../jobs/agent/agent.ts';
import { standGuard } from '../../jobs/agent/guard.ts';
import { defaultHostName, describeMachine, findAccount, findAddress } from '../../jobs/agent/machine.ts';
import type { Account } from '../../jobs/agent/workplace.ts';
import { openJobs, remark } from '../../jobs/cli/connect.ts';
import { collect, readPair, readResources } from '../../jobs/cli/options.ts';
import { JobApiError } from '../../jobs/errors.ts';
import { hostNamePattern } from '../../jobs/names.ts';
import { quote } from '../../protocol/describe.ts';
import { addExamples } from '../cluster.ts';
import { Refusal } from '../errors.ts';
import { formatAmounts } from '../table.ts';
import { addTargetOptions, type TargetOptions } from '../target.ts';

interface AgentCommandOptions extends TargetOptions {
  readonly name?: string;
  readonly resource?: string[];
  readonly label?: string[];
  readonly address?: string;
  readonly taskUser?: string;
  readonly url?: string;
  readonly guard?: boolean;
}

export function define(command: Command): void {
  command
    .description('Make this machine a host that runs tasks, until interrupted.')
    .option('--name <name>', "the host's name (default: the machine's; deployed, always the role session's)")
    .option('--resource <name=quantity>', 'override or add to the detected cpu, memory and gpu (repeatable)', collect)
    .option('--label <name=value>', 'a label for `run --selector` (repeatable)', collect)
    .option('--address <address>', 'where other members of a gang reach this host (default: detected)')
    .option('--task-user <name>', 'run tasks as this user; the agent must be root')
    .addOption(
      new Option('--url <url>', 'a deployed job API, without looking up its stack').conflicts(['data', 'stack']),
    )
    .addOption(new Option('--guard').hideHelp());
  addExamples(
    addTargetOptions(command),
    'agent',
    'agent --name big --resource cpu=16 --resource gpu=2 --label model=a100',
    'agent --stack Fairlead --task-user nobody',
  ).action((options: AgentCommandOptions) => (options.guard ? standGuard() : run(options)));
}

async function run(options: AgentCommandOptions): Promise<void> {
  const { name = defaultHostName(), label = [], taskUser, url } = options;
  if (!hostNamePattern.test(name)) throw new Refusal(`--name ${quote(name)}: use 1 to 64 letters, digits and _+=,.@-`);
  const labels = Object.fromEntries(label.map((pair) => readPair('--label', pair)));
  const machine = await describeMachine(readResources(options.resource), labels, remark);
  const account = taskUser === undefined ? undefined : await readAccount(taskUser);
  const fetch = url === undefined ? (await openJobs(options)).fetch : await openUrl(url);
  const isLocal = url === undefined && options.stack === undefined;
  const stopping = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.once(signal, () => stopping.abort());
  await runAgent({
    fetch,
    name,
    // Every agent of a local stack is on this machine.
    address: options.address ?? (isLocal ? '127.0.0.1' : findAddress()),
    machine,
    account,
    stopping: stopping.signal,
    log: remark,
    onJoined: (host) => console.log(`joined as ${host} with ${formatAmounts(machine.resources)}`),
  }).catch((error) => {
    throw error instanceof JobApiError ? new Refusal(error.message) : error;
  });
}

async function readAccount(name: string): Promise<Account> {
  const account = await findAccount(name);
  if (!account) throw new Refusal(`--task-user ${quote(name)}: this machine has no such user`);
  if (process.getuid?.() !== 0) throw new Refusal('--task-user: only an agent that runs as root can change user');
  return account;
}

async function openUrl(url: string): Promise<ApiFetch> {
  if (!URL.canParse(url)) throw new Refusal(`--url ${quote(url)}: give the URL in the stack's fairlead:jobs output`);
  const { SQSClient } = await import('@aws-sdk/client-sqs');
  return createApiFetch(url, new SQSClient());
}
