// The objects besides pods and nodes on which a pod's translation depends, and the part of each that is kept.
import type {
  V1CSINode,
  V1Namespace,
  V1NodeSelector,
  V1ObjectMeta,
  V1PersistentVolume,
  V1PersistentVolumeClaim,
  V1PriorityClass,
  V1StorageClass,
  V1TopologySelectorTerm,
  V1ValidatingAdmissionPolicy,
  V1ValidatingAdmissionPolicyBinding,
} from '@kubernetes/client-node';
import type { Amounts, StringMap } from '../../protocol/values.ts';
import { namespaceKeys, podKeys, selectedNodeKey } from './names.ts';
import { timeOf } from './pod.ts';

export interface Namespace {
  readonly labels: StringMap;
  readonly annotations: StringMap;
}

export interface Claim {
  readonly name: string;
  readonly resourceVersion: string;
  readonly isDeleting: boolean;
  readonly ownerUid: string | undefined;
  readonly className: string | undefined;
  readonly volumeName: string | undefined;
  readonly isBound: boolean;
  readonly isExclusive: boolean;
  readonly selectedNode: string | undefined;
}

export interface Volume {
  readonly labels: StringMap;
  readonly affinity: V1NodeSelector | undefined;
  readonly driver: string | undefined;
}

interface StorageClass {
  readonly provisioner: string;
  readonly waitsForConsumer: boolean;
  readonly topologies: readonly V1TopologySelectorTerm[];
}

interface PodGroup {
  readonly minMember: number;
}

interface Enforcement {
  readonly since: number;
}

/** Each is keyed by its name, or by `NAMESPACE/NAME`. */
export interface Kinds {
  readonly namespaces: Namespace;
  readonly priorityClasses: { readonly allowsPreemption: boolean };
  readonly claims: Claim;
  readonly volumes: Volume;
  readonly storageClasses: StorageClass;
  /** The CSI drivers for which some node limits the number of volumes. */
  readonly limitedDrivers: true;
  /** By `NAMESPACE/UID`, since an owner reference holds only within its namespace. */
  readonly daemonSets: true;
  /** Those of scheduler-plugins. */
  readonly podGroups: PodGroup;
  readonly volcanoPodGroups: PodGroup;
  readonly policies: Enforcement;
  readonly policyBindings: Enforcement;
}

export type Kind = keyof Kinds;

export interface Surroundings {
  get<K extends Kind>(kind: K, key: string): Kinds[K] | undefined;
  all<K extends Kind>(kind: K): ReadonlyMap<string, Kinds[K]>;
}

export function readNamespace({ metadata }: V1Namespace): Namespace {
  const read: readonly string[] = Object.values(namespaceKeys);
  const annotations = Object.entries(metadata?.annotations ?? {}).filter(([key]) => read.includes(key));
  return { labels: metadata?.labels ?? {}, annotations: Object.fromEntries(annotations) };
}

export function readPriorityClass({ metadata }: V1PriorityClass): Kinds['priorityClasses'] {
  return { allowsPreemption: metadata?.annotations?.[podKeys.allowPreemption]?.trim().toLowerCase() !== 'false' };
}

export function readClaim({ metadata = {}, spec }: V1PersistentVolumeClaim): Claim {
  const { name = '', resourceVersion = '', annotations = {} } = metadata;
  return {
    name,
    resourceVersion,
    isDeleting: metadata.deletionTimestamp !== undefined,
    ownerUid: metadata.ownerReferences?.find(({ controller }) => controller)?.uid,
    className: annotations['volume.beta.kubernetes.io/storage-class'] ?? spec?.storageClassName,
    volumeName: spec?.volumeName || undefined,
    isBound: Boolean(spec?.volumeName) && 'pv.kubernetes.io/bind-completed' in annotations,
    isExclusive: spec?.accessModes?.includes('ReadWriteOncePod') ?? false,
    selectedNode: annotations[selectedNodeKey],
  };
}

export function readVolume({ metadata, spec }: V1PersistentVolume): Volume {
  const driver = spec?.csi?.driver ?? (spec?.awsElasticBlockStore && 'ebs.csi.aws.com');
  return { labels: metadata?.labels ?? {}, affinity: spec?.nodeAffinity?.required, driver };
}

export function readStorageClass({ provisioner, volumeBindingMode, allowedTopologies }: V1StorageClass): StorageClass {
  return {
    provisioner: provisioner === 'kubernetes.io/aws-ebs' ? 'ebs.csi.aws.com' : provisioner,
    waitsForConsumer: volumeBindingMode === 'WaitForFirstConsumer',
    topologies: allowedTopologies ?? [],
  };
}

/** How many volumes of each driver the node can attach. */
export function readVolumeLimits({ spec }: V1CSINode): Amounts {
  const counts = (spec.drivers ?? []).flatMap(({ name, allocatable }) =>
    allocatable?.count === undefined ? [] : [[name, allocatable.count]],
  );
  return Object.fromEntries(counts);
}

export function readPodGroup({ spec }: { metadata?: V1ObjectMeta; spec?: { minMember?: number } }): PodGroup {
  return { minMember: spec?.minMember ?? 1 };
}

export function readPolicy({ metadata, spec }: V1ValidatingAdmissionPolicy): Enforcement | undefined {
  return spec?.failurePolicy === 'Fail' ? { since: timeOf(metadata?.creationTimestamp) } : undefined;
}

/** A binding that only warns, or that leaves some objects out, does not make the annotation trustworthy. */
export function readPolicyBinding({ metadata, spec }: V1ValidatingAdmissionPolicyBinding): Enforcement | undefined {
  const denies = spec?.policyName === metadata?.name && spec?.validationActions?.includes('Deny');
  return denies && !spec?.matchResources ? { since: timeOf(metadata?.creationTimestamp) } : undefined;
}
