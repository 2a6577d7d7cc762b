import { configMapNames, leaseNameOf, userPolicyName } from '../translate/names.ts';
import { vouching } from './admission.ts';

export const accountName = 'fairlead';

const apiGroup = 'rbac.authorization.k8s.io';
const apiVersion = `${apiGroup}/v1`;
const follow = ['list', 'watch'];

const grant = (group: string, resources: string[], verbs: string[], resourceNames?: readonly string[]): object => ({
  apiGroups: [group],
  resources,
  ...(resourceNames && { resourceNames }),
  verbs,
});

const clusterRules = [
  grant('', ['pods'], ['get', ...follow]),
  grant('', ['nodes', 'namespaces', 'persistentvolumes'], follow),
  grant('', ['persistentvolumeclaims'], [...follow, 'patch']),
  grant('', ['pods/binding', 'pods/eviction', 'events'], ['create']),
  grant('', ['pods/status'], ['patch']),
  grant('apps', ['daemonsets'], follow),
  grant('storage.k8s.io', ['storageclasses', 'csinodes'], follow),
  grant('scheduling.k8s.io', ['priorityclasses'], follow),
  grant('scheduling.x-k8s.io', ['podgroups'], follow),
  grant('scheduling.volcano.sh', ['podgroups'], follow),
  grant('admissionregistration.k8s.io', ['validatingadmissionpolicies', 'validatingadmissionpolicybindings'], follow, [
    userPolicyName,
  ]),
];

export function rbac(namespace: string, rmID: string): object[] {
  const rules = [
    grant('', ['configmaps'], follow, configMapNames),
    // RBAC cannot limit a creation by name.
    grant('coordination.k8s.io', ['leases'], ['create']),
    grant('coordination.k8s.io', ['leases'], ['get', 'update'], [leaseNameOf(rmID)]),
  ];
  const subjects = [{ kind: 'ServiceAccount', name: accountName, namespace }];
  const bound = (kind: string, metadata: { name: string; namespace?: string }, granted: object[]): object[] => [
    { apiVersion, kind, metadata, rules: granted },
    { apiVersion, kind: `${kind}Binding`, metadata, roleRef: { apiGroup, kind, name: metadata.name }, subjects },
  ];
  return [
    // Named for the namespace, so that a second installation does not take over the first one's binding.
    ...bound('ClusterRole', { name: `fairlead:${namespace}` }, clusterRules),
    ...bound('Role', { name: accountName, namespace }, rules),
    { apiVersion, kind: 'ClusterRole', metadata: { name: 'fairlead-vouch' }, rules: [vouching] },
  ];
}
