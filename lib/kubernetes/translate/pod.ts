// The part of a pod that scheduling needs. A cluster's pods are all kept in memory, and a whole one is ten times as large.
import type { V1Pod, V1PodSpec } from '@kubernetes/client-node';
import type { Amounts, StringMap } from '../../protocol/values.ts';
import { podKeys } from './names.ts';
import { attempt, Obstacle } from './obstacle.ts';
import { isSidecar, requestsOf } from './pod-requests.ts';

export type PlacementSpec = Pick<V1PodSpec, 'nodeSelector' | 'affinity' | 'tolerations' | 'topologySpreadConstraints'>;

export interface ClaimUse {
  readonly name: string;
  /** Made for this pod from its own template. */
  readonly isEphemeral: boolean;
}

export interface Pod extends PlacementSpec {
  readonly uid: string;
  readonly namespace: string;
  readonly name: string;
  readonly resourceVersion: string;
  readonly createdAt: number;
  /** Set once it is being deleted: when its grace period ends. */
  readonly deleteBy: number | undefined;
  readonly labels: StringMap;
  readonly annotations: StringMap;
  readonly controller: { readonly kind: string; readonly uid: string } | undefined;
  readonly serviceAccount: string;
  /** Whether it names one of our scheduler names. */
  readonly isOurs: boolean;
  readonly isStatic: boolean;
  readonly isGated: boolean;
  readonly hasSucceeded: boolean;
  readonly nodeName: string | undefined;
  readonly requests: Amounts;
  readonly priority: number;
  readonly priorityClassName: string | undefined;
  readonly mayPreempt: boolean;
  /** In the form of `fairlead/ports`. */
  readonly hostPorts: readonly string[];
  readonly claims: readonly ClaimUse[];
  /** Why we could never schedule it, such as a feature that we do not implement. */
  readonly obstacle: string | undefined;
  /** The reason and message of its condition `PodScheduled=False`. */
  readonly waiting: { readonly reason?: string; readonly message?: string } | undefined;
}

const readAnnotations: readonly string[] = Object.values(podKeys);
const inlineDisks = ['awsElasticBlockStore', 'azureDisk', 'gcePersistentDisk', 'iscsi', 'rbd'] as const;

/** The API's JSON has text where the client library's types say `Date`. */
export const timeOf = (timestamp: Date | string | undefined): number => new Date(timestamp ?? 0).getTime();

export const isFairleadKey = (key: string): boolean => /^fairlead\//i.test(key);

function hostPortsOf({ containers, initContainers = [] }: V1PodSpec): string[] {
  return [...containers, ...initContainers.filter(isSidecar)]
    .flatMap(({ ports = [] }) => ports)
    .filter(({ hostPort }) => hostPort)
    .map(({ hostIP, hostPort, protocol = 'TCP' }) => `${hostIP ? `[${hostIP}]:` : ''}${hostPort}/${protocol}`);
}

function claimsOf({ volumes = [] }: V1PodSpec, podName: string): ClaimUse[] {
  return volumes.flatMap(({ name, ephemeral, persistentVolumeClaim }): ClaimUse[] => {
    if (persistentVolumeClaim) return [{ name: persistentVolumeClaim.claimName, isEphemeral: false }];
    return ephemeral ? [{ name: `${podName}-${name}`, isEphemeral: true }] : [];
  });
}

function unsupportedIn({ resourceClaims = [], volumes = [] }: V1PodSpec): string | undefined {
  const disk = inlineDisks.find((kind) => volumes.some((volume) => volume[kind]));
  const feature = resourceClaims.length > 0 ? 'resource claims' : disk && `${disk} volumes without a claim`;
  return feature && `Fairlead does not implement ${feature}; use another scheduler`;
}

/** Undefined for a pod that does not concern us: one that has ended, or that waits for another scheduler. */
export function readPod(pod: V1Pod, schedulerNames: readonly string[]): Pod | undefined {
  const { metadata = {}, spec, status } = pod;
  const { uid = '', namespace = '', name = '', resourceVersion = '', labels = {}, annotations = {} } = metadata;
  if (!spec || status?.phase === 'Failed') return undefined;
  const isStatic = 'kubernetes.io/config.mirror' in annotations;
  const isOurs = !isStatic && schedulerNames.includes(spec.schedulerName ?? '');
  const hasSucceeded = status?.phase === 'Succeeded';
  // A member that has succeeded shows that its PodGroup has started.
  const isInGroup = podKeys.podGroupLabel in labels || podKeys.podGroupAnnotation in annotations;
  if (hasSucceeded ? !(isOurs && isInGroup) : !isOurs && !spec.nodeName) return undefined;
  const owners = metadata.ownerReferences ?? [];
  const owner = owners.find(({ controller }) => controller) ?? owners[0];
  const scheduled = status?.conditions?.find(({ type }) => type === 'PodScheduled');
  const isRead = ([key]: [string, string]): boolean => isOurs && (readAnnotations.includes(key) || isFairleadKey(key));
  const isPending = !spec.nodeName;
  const requests = attempt(() => requestsOf(pod));
  return {
    uid,
    namespace,
    name,
    resourceVersion,
    createdAt: timeOf(metadata.creationTimestamp),
    deleteBy: metadata.deletionTimestamp && timeOf(metadata.deletionTimestamp),
    labels,
    annotations: Object.fromEntries(Object.entries(annotations).filter(isRead)),
    controller: owner && { kind: owner.kind, uid: owner.uid },
    serviceAccount: spec.serviceAccountName || 'default',
    isOurs,
    isStatic,
    isGated: (spec.schedulingGates?.length ?? 0) > 0,
    hasSucceeded,
    nodeName: spec.nodeName || undefined,
    requests: requests instanceof Obstacle ? { pods: 1 } : requests,
    priority: spec.priority ?? 0,
    priorityClassName: spec.priorityClassName,
    mayPreempt: spec.preemptionPolicy !== 'Never',
    nodeSelector: isPending ? spec.nodeSelector : undefined,
    affinity: isPending ? spec.affinity : spec.affinity && { podAntiAffinity: spec.affinity.podAntiAffinity },
    tolerations: isPending ? spec.tolerations : undefined,
    topologySpreadConstraints: isPending ? spec.topologySpreadConstraints : undefined,
    hostPorts: hostPortsOf(spec),
    claims: claimsOf(spec, name),
    obstacle: requests instanceof Obstacle ? `its request for ${requests.message}` : unsupportedIn(spec),
    waiting: scheduled?.status === 'False' ? { reason: scheduled.reason, message: scheduled.message } : undefined,
  };
}
