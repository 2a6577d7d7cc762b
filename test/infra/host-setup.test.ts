import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, it } from 'vitest';
import { hostSetupCommands } from '../../infra/jobs/host-setup.ts';
import { tempDir } from '../support/temp.ts';

const awkward = `it's "$HOME" \`id\``;
const setup = {
  region: 'eu-west-1',
  agentUrl: 's3://assets/agent.mjs',
  apiUrl: 'https://jobs.example/',
  resources: { vcore: '8', memory: '30Gi' },
  labels: { note: awkward },
  setupCommands: ['dnf install python3'],
};

/** Runs the user data with its paths moved into a temporary folder, and its programs replaced by recorders. */
function boot(failing?: string) {
  const root = tempDir();
  const put = (path, text) => {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), text, { mode: 0o755 });
  };
  for (const program of ['dnf', 'useradd', 'aws', 'systemctl']) {
    put(`bin/${program}`, `#!/bin/sh\necho "${program} $*" >> "${root}/calls"\nexit ${program === failing ? 1 : 0}\n`);
  }
  put('usr/bin/node-24', '#!/bin/sh\nprintf "%s\\n" "$AWS_REGION" "$@"\n');
  put('var/lib/cloud/data/instance-id', 'i-0123456789abcdef0\n');
  put('etc/systemd/system/.keep', '');
  const script = hostSetupCommands(setup)
    .join('\n')
    .replace(/(?<=[ =])\/(opt|etc|usr|var)\//g, (path) => root + path);
  const bash = (...args) => spawnSync('bash', args, { encoding: 'utf8', env: { PATH: `${root}/bin:/usr/bin:/bin` } });
  const { status } = bash('-c', script);
  const read = (path) => readFileSync(join(root, path), 'utf8').replaceAll(root, '');
  return { root, status, bash, read };
}

it("starts the agent last, after the user's own commands", () => {
  const { status, read } = boot();
  expect(status).toBe(0);
  expect(read('calls').trim().split('\n')).toEqual([
    'dnf install --assumeyes --quiet nodejs24 nftables',
    'useradd --create-home --shell /sbin/nologin fairlead-task',
    'aws s3 cp --quiet --region eu-west-1 s3://assets/agent.mjs /opt/fairlead/fairlead.mjs',
    'dnf install python3',
    'systemctl enable --now --no-block fairlead-agent.service',
  ]);
});

it('names the agent after its instance, and passes text through both shells unchanged', () => {
  const { root, bash } = boot();
  const { stdout } = bash(join(root, 'opt/fairlead/start.sh'));
  expect(stdout.replaceAll(root, '').trim().split('\n')).toEqual([
    ...['eu-west-1', '/opt/fairlead/fairlead.mjs', 'agent', '--url', 'https://jobs.example/'],
    ...['--name', 'i-0123456789abcdef0', '--task-user', 'fairlead-task'],
    ...['--resource', 'vcore=8', '--resource', 'memory=30Gi', '--label', `note=${awkward}`],
  ]);
});

it('makes a firewall for all but root a condition of every start', () => {
  const { read } = boot();
  const service = read('etc/systemd/system/fairlead-agent.service').split('\n');
  expect(service).toContain('ExecStartPre=/usr/sbin/nft --file /opt/fairlead/firewall.nft');
  expect(service).toContain('NoNewPrivileges=yes');
  expect(read('opt/fairlead/firewall.nft').match(/^ +(ip6?) daddr \S+ meta skuid != 0 reject$/gm)).toHaveLength(2);
});

it('starts no agent if a step fails', () => {
  const { status, root, read } = boot('useradd');
  expect(status).toBe(1);
  expect(read('calls')).not.toContain('systemctl');
  expect(existsSync(join(root, 'opt/fairlead/start.sh'))).toBe(false);
});
