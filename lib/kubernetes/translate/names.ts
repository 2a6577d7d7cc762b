// The labels, annotations and tags that YuniKorn and Kubernetes have given a meaning, and the few that are ours.
const yunikorn = 'yunikorn.apache.org/';

export const podKeys = {
  applicationId: `${yunikorn}app-id`,
  queue: `${yunikorn}queue`,
  userInfo: `${yunikorn}user.info`,
  taskGroups: `${yunikorn}task-groups`,
  taskGroupName: `${yunikorn}task-group-name`,
  policyParameters: `${yunikorn}schedulingPolicyParameters`,
  allowPreemption: `${yunikorn}allow-preemption`,
  podGroupLabel: 'scheduling.x-k8s.io/pod-group',
  podGroupAnnotation: 'scheduling.k8s.io/group-name',
} as const;

/** They name the application of a pod that has no `app-id`. The first that is set wins. */
export const applicationLabels = ['applicationId', 'spark-app-selector'] as const;

/** The DaemonSet controller gives it to the pods that it makes, and the admission policy lets no user write it. */
export const daemonLabel = 'pod-template-generation';

export const namespaceKeys = {
  quota: `${yunikorn}namespace.quota`,
  guaranteed: `${yunikorn}namespace.guaranteed`,
  maxApplications: `${yunikorn}namespace.maxApps`,
  parentQueue: `${yunikorn}parentqueue`,
  maxCpu: `${yunikorn}namespace.max.cpu`,
  maxMemory: `${yunikorn}namespace.max.memory`,
} as const;

export const selectedNodeKey = 'volume.kubernetes.io/selected-node';

export const askTags = {
  namespace: 'kubernetes.io/meta/namespace',
  podName: 'kubernetes.io/meta/podName',
  requiredNode: `${yunikorn}requiredNode`,
} as const;

/** Labels and attributes that we add. No Kubernetes label has a colon in its name, so nobody else can set them. */
export const reserved = {
  nodeName: 'k8s:name',
  namespace: 'k8s:namespace',
  terminating: 'k8s:terminating',
  /** Followed by the name of a ReadWriteOncePod claim. */
  exclusiveClaim: 'k8s:claim/',
  /** Every node has this attribute, with one value. */
  cluster: 'k8s:cluster',
  /** Nothing has it, so a selector that demands it matches nothing. */
  nothing: 'k8s:nothing',
} as const;

/** The ValidatingAdmissionPolicy, and its binding, without which the annotation `user.info` is not believed. */
export const userPolicyName = 'fairlead-user-info';
export const configMapNames = ['yunikorn-defaults', 'yunikorn-configs'] as const;

export function leaseNameOf(rmID: string): string {
  return `fairlead-${rmID.toLowerCase().replaceAll('_', '-')}-leader`;
}
