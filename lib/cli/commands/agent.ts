import { existsSync, realpathSync } from 'node:fs';
import { resolve } from 'node:path';
import { type Command, Option } from 'commander';
import { createApiFetch } from '../../client/rest.ts';
import { type AccountRules, findAccount, type Identity, withOwnerOf } from '../../jobs/agent/accounts.ts';
import { runAgent } from '../../jobs/agent/agent.ts';
import type { ControllerAddress } from '../../jobs/agent/guard.ts';
import { runGuard } from '../../jobs/agent/guard-process.ts';
import { defaultHostName, describeMachine, findAddress } from '../../jobs/agent/machine.ts';
import { findEngineCommand } from '../../jobs/agent/runtime/container-engine.ts';
import { defaultWorkDir } from '../../jobs/agent/workspace.ts';
import type { JobsFetch } from '../../jobs/api-client.ts';
import { openJobs, remark } from '../../jobs/cli/connect.ts';
import { collect, readPair, readResources } from '../../jobs/cli/options.ts';
import { JobApiError } from '../../jobs/errors.ts';
import { hostNamePattern, resourceNamePattern } from '../../jobs/names.ts';
import { optimiseLater } from '../../jobs/optimise-later.ts';
import { type AllowedVolume, allowedVolumeSchema } from '../../jobs/task-options.ts';
import { quote } from '../../protocol/describe.ts';
import type { Amounts } from '../../protocol/values.ts';
import { addExamples } from '../cluster.ts';
import { Refusal } from '../errors.ts';
import { formatAmounts } from '../table.ts';
import { addTargetOptions, type TargetOptions } from '../target.ts';

interface AgentCommandOptions extends TargetOptions {
  readonly name?: string;
  readonly resource?: string[];
  readonly label?: string[];
  readonly address?: string;
  readonly taint?: string[];
  readonly taskUser?: string[];
  readonly workDir?: string;
  readonly containerEngine?: string;
  readonly allowVolume?: string[];
  readonly url?: string;
  readonly guard?: boolean;
}

const memoryBytesMin = 2 ** 22;

export function define(command: Command): void {
  command
    .description('Make this machine a host that runs tasks, until interrupted.')
    .option('--name <name>', "the host's name (default: the machine's; on a fleet, always the instance id)")
    .option('--resource <name=quantity>', 'override or add to the detected cpu, memory and gpu (repeatable)', collect)
    .option('--label <name=value>', 'a label for `run --selector` (repeatable)', collect)
    .option('--address <address>', 'where other members of a gang reach this host (default: detected)')
    .option('--taint <name>', 'take only jobs that name it in `run --tolerate` (repeatable)', collect)
    .option(
      '--task-user <[user=]account>',
      "as root, run one user's tasks, or all, as this account (repeatable)",
      collect,
    )
    .option('--work-dir <dir>', 'where scratch and unsent output go (default: under $TMPDIR, or else /var/tmp)')
    .option('--container-engine <command>', 'podman or docker, with any options, or none (default: what is installed)')
    .option('--allow-volume <path[:ro]>', 'a folder that containers may mount, with all in it (repeatable)', collect)
    .addOption(
      new Option('--url <url>', 'a deployed job API, without looking up its stack').conflicts(['data', 'stack']),
    )
    .addOption(new Option('--guard').hideHelp());
  addExamples(
    addTargetOptions(command),
    'agent',
    'agent --name big --resource cpu=16 --resource gpu=2 --label model=a100',
    'agent --stack Fairlead --work-dir /data/fairlead --task-user sso/ann@example.com=ann',
  ).action((options: AgentCommandOptions) => (options.guard ? runGuard(connect) : run(options)));
}

async function run(options: AgentCommandOptions): Promise<void> {
  const { name = defaultHostName(), label = [], stack, url } = options;
  if (!hostNamePattern.test(name)) throw new Refusal(`--name ${quote(name)}: use 1 to 64 letters, digits and _+=,.@-`);
  const labels = Object.fromEntries(label.map((pair) => readPair('--label', pair)));
  const machine = await describeMachine(readOffer(options.resource), labels, remark);
  const data = url === undefined && stack === undefined ? resolve(options.data ?? '.fairlead') : undefined;
  const controller = { data, stack, url };
  const taints = options.taint?.map(readTaint);
  const volumes = options.allowVolume?.map(readAllowedVolume);
  const rules = await readAccountRules(options.taskUser);
  const fetch = await connect(controller);
  const stopping = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.once(signal, () => stopping.abort());
  optimiseLater();
  await runAgent({
    fetch,
    controller,
    name,
    // Every agent of a local stack is on this machine.
    address: options.address ?? (data === undefined ? findAddress() : '127.0.0.1'),
    machine,
    taints,
    accounts: data === undefined ? rules : await withOwnerOf(data, rules),
    workDir: readWorkDir(options.workDir),
    engine: findEngineCommand(options.containerEngine),
    volumes,
    stopping: stopping.signal,
    log: remark,
    onJoined: (host) => console.log(`joined as ${host} with ${formatAmounts(machine.resources)}`),
  }).catch((error) => {
    throw error instanceof JobApiError ? new Refusal(error.message) : error;
  });
}

function readOffer(pairs: readonly string[] | undefined): Amounts {
  const resources = readResources(pairs);
  const { memory } = resources;
  if (memory && memory < memoryBytesMin) {
    throw new Refusal(`--resource memory: ${memory} bytes cannot hold a task; give a unit, as in 16000Mi or 16Gi`);
  }
  return resources;
}

function readTaint(text: string): string {
  if (!resourceNamePattern.test(text))
    throw new Refusal(`--taint ${quote(text)}: a name has letters, digits and . _ / -`);
  return text;
}

function readAllowedVolume(text: string): AllowedVolume {
  const path = text.replace(/:r[ow]$/i, '');
  const { data, error } = allowedVolumeSchema.safeParse({ path: path && resolve(path), readOnly: /:ro$/i.test(text) });
  if (!data) throw new Refusal(`--allow-volume ${quote(text)}: ${error.issues[0]?.message}`);
  if (!existsSync(data.path)) throw new Refusal(`--allow-volume ${quote(text)}: this machine has no such path`);
  return data;
}

function readWorkDir(path: string | undefined): string {
  if (path === undefined) return defaultWorkDir();
  return existsSync(path) ? realpathSync(path) : resolve(path);
}

async function readAccountRules(values: readonly string[] = []): Promise<AccountRules> {
  const byUser = new Map<string, Identity>();
  let shared: Identity | undefined;
  for (const value of values) {
    const [user, name] = value.includes('=') ? readPair('--task-user', value) : [undefined, value];
    const account = await findAccount(name);
    if (!account) throw new Refusal(`--task-user ${quote(name)}: this machine has no such user`);
    if (process.getuid?.() !== 0) throw new Refusal('--task-user: only an agent that runs as root can change user');
    if (user === undefined) shared = account;
    else byUser.set(user, account);
  }
  return { byUser, shared };
}

async function connect({ url, ...target }: ControllerAddress): Promise<JobsFetch> {
  if (url === undefined) return (await openJobs(target)).fetch;
  if (!URL.canParse(url)) throw new Refusal(`--url ${quote(url)}: give the URL in the stack's fairlead:jobs output`);
  const { SQSClient } = await import('@aws-sdk/client-sqs');
  return createApiFetch(url, new SQSClient());
}
