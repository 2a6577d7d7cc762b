// Kubernetes objects that show only what matters to a test.
export function node(
  name: string,
  { labels = {}, taints = undefined, unschedulable = undefined, ...allocatable } = {},
) {
  const resources = { cpu: '4', memory: '16Gi', pods: '110', ...allocatable };
  return {
    apiVersion: 'v1',
    kind: 'Node',
    metadata: { name, labels: { 'kubernetes.io/hostname': name, ...labels } },
    spec: { taints, unschedulable },
    status: { allocatable: resources, capacity: resources, conditions: [{ type: 'Ready', status: 'True' }] },
  };
}

export function podTemplate({ cpu = '1', requests = { cpu }, ports, labels, annotations, ...spec } = {}) {
  const containers = [{ name: 'main', image: 'alpine', resources: { requests }, ports }];
  return { metadata: { labels, annotations }, spec: { schedulerName: 'yunikorn', containers, ...spec } };
}

export function pod(name: string, { namespace = 'default', ownerReferences, ...fields } = {}) {
  const { metadata, spec } = podTemplate(fields);
  return { apiVersion: 'v1', kind: 'Pod', metadata: { name, namespace, ownerReferences, ...metadata }, spec };
}

export const pods = (prefix: string, count: number, fields = {}) =>
  Array.from({ length: count }, (_, index) => pod(`${prefix}-${index}`, fields));

export const namespace = (name: string, metadata = {}) => ({
  apiVersion: 'v1',
  kind: 'Namespace',
  metadata: { name, ...metadata },
});

export const required = (terms) => ({ requiredDuringSchedulingIgnoredDuringExecution: terms });
export const near = (topologyKey: string, matchLabels) => required([{ topologyKey, labelSelector: { matchLabels } }]);
export const pinnedTo = (name: string) => ({
  nodeAffinity: required({
    nodeSelectorTerms: [{ matchFields: [{ key: 'metadata.name', operator: 'In', values: [name] }] }],
  }),
});
export const ownedBy = ({ apiVersion, kind, metadata: { name, uid } }) => [
  { apiVersion, kind, name, uid, controller: true },
];
export const hostname = 'kubernetes.io/hostname';
export const zone = 'topology.kubernetes.io/zone';
