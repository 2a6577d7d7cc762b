// What a fleet's instance does when it first starts. Written for Amazon Linux 2023.
import type { StringMap } from '../../lib/protocol/values.ts';

export interface HostSetup {
  readonly region: string;
  /** The `s3://` URL of the bundled agent. */
  readonly agentUrl: string;
  readonly apiUrl: string;
  /** In `queues.yaml` units. */
  readonly resources: StringMap;
  readonly labels: StringMap;
  /** The user's own shell commands. */
  readonly setupCommands: readonly string[];
}

const home = '/opt/fairlead';
const taskUser = 'fairlead-task';

// The instance's credentials come from the metadata service alone, so only root may reach it.
const firewall = `table inet fairlead
flush table inet fairlead
table inet fairlead {
  chain output {
    type filter hook output priority 0; policy accept;
    ip daddr 169.254.169.254 meta skuid != 0 reject
    ip6 daddr fd00:ec2::254 meta skuid != 0 reject
  }
}`;

// The firewall is loaded before every start, so no task runs without it, even after a reboot.
// KillMode lets the agent stop its own tasks first, and then ends whatever they left behind.
const service = `[Unit]
Description=Fairlead agent
Wants=network-online.target
After=network-online.target
StartLimitIntervalSec=0

[Service]
ExecStartPre=/usr/sbin/nft --file ${home}/firewall.nft
ExecStart=/bin/bash ${home}/start.sh
WorkingDirectory=/home/${taskUser}
NoNewPrivileges=yes
KillMode=mixed
OOMPolicy=continue
LimitNOFILE=1048576
Restart=always
RestartSec=5

[Install]
WantedBy=multi-user.target`;

/** The lines of the instance's user data. If any fails, no agent starts, and the instance is replaced in time. */
export function hostSetupCommands(setup: HostSetup): string[] {
  return [
    'set -euo pipefail',
    'dnf install --assumeyes --quiet nodejs24 nftables',
    `useradd --create-home --shell /sbin/nologin ${taskUser}`,
    `mkdir -p ${home}`,
    `aws s3 cp --quiet --region ${quoted(setup.region)} ${quoted(setup.agentUrl)} ${home}/fairlead.mjs`,
    writeFile(`${home}/firewall.nft`, firewall),
    writeFile(`${home}/start.sh`, startScript(setup)),
    writeFile('/etc/systemd/system/fairlead-agent.service', service),
    ...setup.setupCommands,
    'systemctl enable --now --no-block fairlead-agent.service',
  ];
}

function startScript({ region, apiUrl, resources, labels }: HostSetup): string {
  const pairs = (flag: string, map: StringMap): string[] =>
    Object.entries(map).map(([key, value]) => `${flag} ${quoted(`${key}=${value}`)}`);
  const command = [
    `exec /usr/bin/node-24 ${home}/fairlead.mjs agent`,
    `--url ${quoted(apiUrl)}`,
    '--name "$(cat /var/lib/cloud/data/instance-id)"',
    `--task-user ${taskUser}`,
    ...pairs('--resource', resources),
    ...pairs('--label', labels),
  ];
  return `export AWS_REGION=${quoted(region)}\n${command.join(' \\\n  ')}`;
}

function writeFile(path: string, text: string): string {
  return `printf '%s\\n' ${quoted(text)} > ${path}`;
}

function quoted(text: string): string {
  return `'${text.replaceAll("'", `'\\''`)}'`;
}
