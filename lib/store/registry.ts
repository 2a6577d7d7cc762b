import { createHash } from 'node:crypto';
import { getAll, queryAll } from './bulk.ts';
import { formatVersion, textOf } from './format.ts';
import { pack, unpack } from './packing.ts';
import type { Item, Key, Ports } from './ports.ts';

/** What deployment fixes for one resource manager. */
export interface Deployment {
  readonly replyQueueUrl: string;
  readonly senderRoleIds: readonly string[];
  readonly config?: string;
}

export interface Binding {
  /** Drawn when the table first hears of the cluster. */
  readonly seed: string;
  /** Absent unless the cluster is deployed. */
  readonly replyQueueUrl: string | undefined;
  readonly senderRoleIds: readonly string[];
}

export interface DeployedConfig {
  readonly text: string;
  readonly revision: string;
}

// No rmID holds a slash, and the keys of every cluster do, so nothing else has this key.
const listKey = (rmID: string): Key => ({ pk: 'clusters', sk: rmID });
const configKey = (rmID: string): Key => ({ pk: `${rmID}/deployment`, sk: 'config' });

export function bindingKey(rmID: string): Key {
  return { pk: `${rmID}/deployment`, sk: 'binding' };
}

export function toBinding(item: Item | undefined): Binding | undefined {
  const seed = textOf(item, 'seed');
  if (seed === undefined) return undefined;
  const senderRoleIds = JSON.parse(textOf(item, 'senderRoleIds') ?? '[]');
  return { seed, replyQueueUrl: textOf(item, 'replyQueueUrl'), senderRoleIds };
}

export async function listClusters(ports: Ports): Promise<string[]> {
  return (await queryAll(ports, { pk: 'clusters', from: '!', to: '~' })).map((item) => item.sk);
}

/** Lists the cluster for the schedule before anything of it can be stored. Safe to repeat. */
export async function enrol(ports: Ports, rmID: string): Promise<void> {
  await ports.table.put({ ...listKey(rmID), format: formatVersion });
  const unseeded = { name: 'seed', equals: undefined };
  await ports.table.update(bindingKey(rmID), { seed: ports.newId(), format: formatVersion }, [unseeded]);
}

/** `owner` names the CloudFormation resource, which alone can undeploy the cluster again. */
export async function deploy(ports: Ports, rmID: string, owner: string, deployment: Deployment): Promise<void> {
  const { replyQueueUrl, senderRoleIds, config } = deployment;
  await enrol(ports, rmID);
  const data = config === undefined ? undefined : pack([JSON.stringify(config)]);
  await ports.table.put({ ...configKey(rmID), format: formatVersion, data });
  await ports.table.update(
    bindingKey(rmID),
    { owner, replyQueueUrl, senderRoleIds: JSON.stringify(senderRoleIds) },
    [],
  );
}

/** Shuts the senders out. The cluster's state stays, for the day it is deployed again. */
export async function undeploy(ports: Ports, rmID: string, owner: string): Promise<void> {
  const unbound = { owner: undefined, replyQueueUrl: undefined, senderRoleIds: undefined };
  await ports.table.update(bindingKey(rmID), unbound, [{ name: 'owner', equals: owner }]);
}

export async function readDeployedConfig(ports: Ports, rmID: string): Promise<DeployedConfig | undefined> {
  const [item] = await getAll(ports, [configKey(rmID)]);
  if (!(item?.data instanceof Uint8Array)) return undefined;
  const [line = '""'] = unpack(Buffer.from(item.data));
  return { text: JSON.parse(line), revision: createHash('sha256').update(line).digest('base64url') };
}
