// Everything that we read from Kubernetes, apart from the lease. The RBAC in the manifests grants these and no more.
import type { KubernetesObject, V1ConfigMap, V1CSINode, V1Node, V1Pod } from '@kubernetes/client-node';
import type { Source } from '../api/reflector.ts';
import { readConfigMap } from '../translate/configuration.ts';
import { configMapNames, userPolicyName } from '../translate/names.ts';
import { readNode } from '../translate/node.ts';
import { readPod } from '../translate/pod.ts';
import {
  type Kind,
  type Kinds,
  readClaim,
  readNamespace,
  readPodGroup,
  readPolicy,
  readPolicyBinding,
  readPriorityClass,
  readStorageClass,
  readVolume,
  readVolumeLimits,
} from '../translate/surroundings.ts';
import type { ClusterView } from './cluster-view.ts';

const keyOf = ({ metadata }: KubernetesObject): string =>
  metadata?.namespace ? `${metadata.namespace}/${metadata.name}` : (metadata?.name ?? '');

export function podSource(view: ClusterView, schedulerNames: readonly string[]): Source<V1Pod> {
  return {
    path: '/api/v1/pods',
    keyOf: ({ metadata }) => metadata?.uid ?? '',
    keys: () => [...view.pods.keys(), ...view.succeededPods.keys()],
    put: (uid, pod) => view.putPod(uid, pod && readPod(pod, schedulerNames)),
  };
}

export function otherSources(view: ClusterView, namespace: string): Source<KubernetesObject>[] {
  const objects = <K extends Kind, Raw extends KubernetesObject>(
    kind: K,
    path: string,
    read: (raw: Raw) => Kinds[K] | undefined,
  ): Source<Raw> => ({
    path,
    keyOf,
    keys: () => view.objects.all(kind).keys(),
    put: (key, raw) => view.putObject(kind, key, raw && read(raw)),
  });
  const nodes: Source<V1Node> = {
    path: '/api/v1/nodes',
    keyOf,
    keys: () => view.nodes.keys(),
    put: (name, node) => view.putNode(name, node && readNode(node)),
  };
  const volumeLimits: Source<V1CSINode> = {
    path: '/apis/storage.k8s.io/v1/csinodes',
    keyOf,
    keys: () => view.volumeLimits.keys(),
    put: (name, node) => view.putVolumeLimits(name, node && readVolumeLimits(node)),
  };
  const configMap = (name: string): Source<V1ConfigMap> => ({
    path: `/api/v1/namespaces/${namespace}/configmaps`,
    name,
    keyOf: () => name,
    keys: () => [name],
    put: (_, raw) => view.putConfigMap(name, raw && readConfigMap(raw)),
  });
  const daemonSets: Source<KubernetesObject> = {
    ...objects('daemonSets', '/apis/apps/v1/daemonsets', () => true),
    keyOf: ({ metadata }) => `${metadata?.namespace}/${metadata?.uid}`,
  };
  const admission = '/apis/admissionregistration.k8s.io/v1';
  const userPolicy = { name: userPolicyName, isOptional: true };
  return [
    nodes,
    volumeLimits,
    daemonSets,
    ...configMapNames.map(configMap),
    objects('namespaces', '/api/v1/namespaces', readNamespace),
    objects('priorityClasses', '/apis/scheduling.k8s.io/v1/priorityclasses', readPriorityClass),
    objects('claims', '/api/v1/persistentvolumeclaims', readClaim),
    objects('volumes', '/api/v1/persistentvolumes', readVolume),
    objects('storageClasses', '/apis/storage.k8s.io/v1/storageclasses', readStorageClass),
    { ...objects('podGroups', '/apis/scheduling.x-k8s.io/v1alpha1/podgroups', readPodGroup), isOptional: true },
    { ...objects('volcanoPodGroups', '/apis/scheduling.volcano.sh/v1beta1/podgroups', readPodGroup), isOptional: true },
    { ...objects('policies', `${admission}/validatingadmissionpolicies`, readPolicy), ...userPolicy },
    {
      ...objects('policyBindings', `${admission}/validatingadmissionpolicybindings`, readPolicyBinding),
      ...userPolicy,
    },
  ];
}
